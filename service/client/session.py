"""What the commands share: a service to call, and a way to show its answers."""

import json
import shlex
from collections.abc import Callable
from typing import Any

import typer

from service.client import following, text
from service.client.api import Api
from service.client.errors import ClientError, UnavailableError
from service.client.references import kind_of, path_of

INTERRUPTED = 130  # What a shell reports for Ctrl-C.


class Session:
    def __init__(self, url: str | None, key: str | None, as_json: bool) -> None:
        self.api, self._as_json = Api(url, key), as_json
        self._url_option = f" --url {shlex.quote(url)}" if url else ""

    def close(self) -> None:
        self.api.close()

    def show(self, document: Any, describe: Callable[[Any], list[str]] | None = None) -> None:
        if self._as_json:
            typer.echo(json.dumps(document, indent=2))  # In ASCII, so with every control character escaped.
        else:
            text.say((describe or self._describe)(document))

    def show_page(self, page: Any, describe: Callable[[list[Any]], list[str]]) -> None:
        self.show(page, lambda _: describe(page["items"]))
        if page["next"] and not self._as_json:
            text.say(["There are more. Raise --limit to see them."], err=True)

    def follow(self, work: Any, *, detach: bool = False) -> None:
        """Shows how a job, a sweep or an evaluation ends, and fails unless it did all that was asked of it."""
        if detach:
            return self.show(work, lambda _: [work["id"]])
        follow, cancel = (f"rlyard {verb} {work['id']}{self._url_option}" for verb in ("follow", "cancel"))
        try:
            if work["status"] in following.ACTIVE:
                text.say([f"Following {work['id']}. Ctrl-C detaches."], err=True)
            work = following.until_ended(self.api, work)
        except KeyboardInterrupt:
            text.say(["", "Detached. It goes on.", f"  To follow it: {follow}", f"  To cancel it: {cancel}"], err=True)
            raise typer.Exit(INTERRUPTED) from None
        except UnavailableError as error:
            raise ClientError(f"{error} To follow again: {follow}") from None
        self.show(work)
        if work["error"] or work["status"] != "succeeded":
            raise ClientError(work["error"] or "it was cancelled.")
        if work.get("reached_target") is False:
            raise ClientError(
                f"the target was missed. To go on: rlyard resume {work['id']}{self._url_option} --steps N"
            )
        return None

    def _describe(self, document: Any) -> list[str]:
        kind = kind_of(document["id"]) if "id" in document else "deployment"
        if kind == "policy":
            return self._policy(document)
        if kind == "job" and document["policy_id"]:
            policy = self.api.get(path_of(document["policy_id"]))
            return text.job(document) + self._policy(policy, document["spec"]["deploy"])
        by_kind = {"job": text.job, "sweep": text.sweep, "evaluation": text.evaluation, "deployment": text.deployment}
        return by_kind[kind](document)

    def _policy(self, policy: Any, deployment: str | None = None) -> list[str]:
        """Names the deployment only while that still serves this policy."""
        try:
            is_served = deployment is not None and self.api.policy_id(deployment) == policy["id"]
        except ClientError:
            is_served = False
        return text.policy(
            policy, self.api.url, has_key=bool(self.api.key), deployment=deployment if is_served else None
        )
