"""Keeps policies and deployments in memory, so that answering needs no database.

The caches are touched only on the event loop. Reading the database and loading happen in threads.
"""

import asyncio
import contextlib
import functools
import weakref
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cachetools
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from rl.errors import cause
from service import limits, metrics
from service.acting.loaded import LoadedPolicy, Side, Target
from service.acting.schemas import ActOptions
from service.backends import Backends
from service.deployments import logic as deployments
from service.deployments.models import Deployment
from service.errors import UnavailableError
from service.outages import Outage
from service.policies import logic as policies
from service.policies.models import PolicyRecord

_FOLLOW_SECONDS = 0.3


def _cache(size: int) -> cachetools.LRUCache[str, Target]:
    return cachetools.LRUCache(size, lambda target: min(sum(side.loaded.size for side in target.sides), size))


class Serving:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        # Apart, so that no run of requests for single policies can push a deployment out.
        self._policies = _cache(limits.MAX_CACHED_POLICY_BYTES)
        self._deployments = _cache(limits.MAX_CACHED_DEPLOYMENT_BYTES)
        self._loaded: weakref.WeakValueDictionary[str, LoadedPolicy] = weakref.WeakValueDictionary()
        # One thread, because malloc keeps a heap for each, and would not reuse in one what was freed in another.
        self._loader = ThreadPoolExecutor(1, "policy-loader")
        # Held from reading a deployment to storing it, so that an older reading never replaces a newer one.
        self._changing = asyncio.Lock()

    async def policy(self, policy_id: str) -> Target:
        if not (target := self._policies.get(policy_id)):
            target = self._policies[policy_id] = Target(Side(await run_in_threadpool(self.load, policy_id)))
        return target

    async def deployment(self, name: str) -> Target:
        if not (target := self._deployments.get(name)):
            async with self._changing:
                target = self._deployments.get(name) or await self._load_deployment(name)
        return target

    def load(self, policy_id: str) -> LoadedPolicy:
        """Load and try a policy. Call this in a thread."""
        with self._backends.database.read() as session:
            record = policies.find(session, policy_id)
            if loaded := self._loaded.get(policy_id):
                return loaded
            keys, example = record.keys, record.description.example_request
        return self._loader.submit(self._load_files, policy_id, keys, example).result()

    async def refresh(self) -> None:
        """Follow what has changed in the database. An old revision answers until the new one is loaded and tried."""
        async with self._changing:
            held_policies, held_names = set(self._policies), set(self._deployments)
            existing, current = await run_in_threadpool(self._read_current, held_policies, held_names)
            for policy_id in held_policies - existing:
                self._policies.pop(policy_id, None)
            for name in held_names - current.keys():
                self._deployments.pop(name, None)
            peek = functools.partial(cachetools.Cache.__getitem__, self._deployments)  # Does not count as a use.
            changed = [name for name, revision_id in current.items() if revision_id != peek(name).revision_id]
            failures = await asyncio.gather(*map(self._load_deployment, changed), return_exceptions=True)
        for failure in failures:
            if isinstance(failure, Exception):
                raise failure

    async def refresh_quietly(self) -> None:
        """After this process's own change, which stands whether or not it can be followed at once."""
        with contextlib.suppress(Exception):
            await self.refresh()

    async def follow(self) -> None:
        """For ever."""
        outage = Outage("Deployments stay as they are for now")
        while True:
            await asyncio.sleep(_FOLLOW_SECONDS)
            with outage.tolerated():
                await self.refresh()

    def _load_files(self, policy_id: str, keys: list[str], example: dict[str, Any]) -> LoadedPolicy:
        files = self._backends.storage.get(keys)
        try:
            loaded = self._loaded[policy_id] = LoadedPolicy(policy_id, files, example)
        except Exception as error:
            raise UnavailableError(f"The stored files of {policy_id} are damaged ({cause(error)}).") from error
        return loaded

    async def _load_deployment(self, name: str) -> Target:
        target = self._deployments[name] = await run_in_threadpool(self._read_deployment, name)
        return target

    def _read_current(self, policy_ids: Collection[str], names: Collection[str]) -> tuple[set[str], dict[str, str]]:
        """Which of the policies still exist, and each deployment's current revision."""
        with self._backends.database.read() as session:
            existing = select(PolicyRecord.id).where(PolicyRecord.id.in_(policy_ids))
            current = select(Deployment.name, Deployment.revision_id).where(Deployment.name.in_(names))
            return set(session.scalars(existing)), dict(session.execute(current).all())

    def _read_deployment(self, name: str) -> Target:
        with self._backends.database.read() as session:
            revision = deployments.current(session, deployments.find(session, name))
        canary = revision.canary_policy_id
        return Target(
            primary=Side(self.load(revision.policy_id), metrics.SideMeter(name, "primary")),
            canary=Side(self.load(canary), metrics.SideMeter(name, "canary")) if canary else None,
            share=revision.canary_share,
            defaults=ActOptions.model_validate(revision.defaults),
            name=name,
            revision=revision.revision,
            revision_id=revision.id,
        )
