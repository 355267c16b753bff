"""Keeps policies and deployments in memory, so that answering needs no database."""

import threading

import cachetools
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from service.backends import Backends
from service.deployments import logic as deployments
from service.deployments.models import Deployment
from service.policies import logic as policies
from service.policies.loaded import LoadedPolicy
from service.policies.models import PolicyRecord

REFRESH_SECONDS = 0.5
_CACHE_BYTES = 2**29
_SESSION_BYTES = 2**21  # Roughly what a loaded policy takes beyond its weights.


class Serving:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._policies: cachetools.LRUCache[str, LoadedPolicy] = cachetools.LRUCache(
            _CACHE_BYTES, getsizeof=lambda policy: policy.size + _SESSION_BYTES
        )
        self._policies_lock = threading.Lock()
        self._deployed: dict[str, LoadedPolicy] = {}
        # Held from reading a deployment to storing it, so that an older reading never replaces a newer one.
        self._deployed_lock = threading.Lock()

    async def policy(self, policy_id: str) -> LoadedPolicy:
        return self._cached(policy_id) or await run_in_threadpool(self.load, policy_id)

    async def deployment(self, name: str) -> LoadedPolicy:
        return self._deployed.get(name) or await run_in_threadpool(self._load_deployment, name)

    def load(self, policy_id: str) -> LoadedPolicy:
        policy = self._cached(policy_id) or LoadedPolicy(policy_id, policies.read_files(self._backends, policy_id))
        with self._policies_lock:
            self._policies[policy_id] = policy
        return policy

    def refresh(self) -> None:
        """Follow what has changed in the database, whichever process changed it."""
        with self._deployed_lock, self._backends.database.read() as session:
            with self._policies_lock:
                held = set(self._policies)
            deleted = held - set(session.scalars(select(PolicyRecord.id).where(PolicyRecord.id.in_(held))))
            with self._policies_lock:
                for policy_id in deleted:
                    self._policies.pop(policy_id, None)
            current = session.scalars(select(Deployment).where(Deployment.name.in_(self._deployed))).all()
            self._deployed = {
                deployment.name: loaded
                for deployment in current
                if (loaded := self._deployed[deployment.name]).id == deployment.policy_id
            }

    def _cached(self, policy_id: str) -> LoadedPolicy | None:
        with self._policies_lock:
            return self._policies.get(policy_id)

    def _load_deployment(self, name: str) -> LoadedPolicy:
        with self._deployed_lock:
            with self._backends.database.read() as session:
                policy_id = deployments.find(session, name).policy_id
            policy = self._deployed[name] = self.load(policy_id)
        return policy
