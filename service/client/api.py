"""Calls to the service, with every way that they can fail as one sentence."""

import json
import os
from contextlib import suppress
from typing import Any

import httpx

from service.client.errors import ClientError, UnavailableError
from service.client.references import kind_of, path_of
from service.limits import MAX_PAGE_SIZE

_TIMEOUT = httpx.Timeout(600, connect=5)  # A proof or a video may take minutes.


class Api:
    def __init__(self, url: str | None, key: str | None) -> None:
        url = url or f"localhost:{os.environ.get('RLYARD_PORT') or 8000}"
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self.key = (key or "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise ClientError("--key: expected printable ASCII characters.")
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        try:
            address = httpx.URL(self.url)
            if (address.port or 0) not in range(2**16):  # The system would wrap it round to another port.
                raise httpx.InvalidURL(f"Invalid port: {address.port}")
            is_local = address.host in ("localhost", "127.0.0.1", "::1")  # No proxy can reach these.
            self._http = httpx.Client(base_url=self.url, headers=headers, timeout=_TIMEOUT, trust_env=not is_local)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise ClientError(f"--url: expected an address such as http://localhost:8000 ({error}).") from None

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        """Reading is quick, so a service that hangs is soon reported."""
        return self._document(self.request("GET", path, params=query, timeout=httpx.Timeout(30, connect=5)))

    def send(self, method: str, path: str, body: Any = None) -> Any:
        try:
            content = None if body is None else json.dumps(body, default=str)  # YAML has dates, which JSON lacks.
        except (TypeError, ValueError) as error:
            raise ClientError(f"expected only what JSON can hold ({error}).") from None
        return self.send_as("application/json", method, path, content)

    def send_as(self, media_type: str, method: str, path: str, content: bytes | str | None, **query: str) -> Any:
        headers = {"Content-Type": media_type}
        return self._document(self.request(method, path, content=content, params=query, headers=headers))

    def page(self, path: str, size: int, **filters: str | None) -> Any:
        """The start of a list, which may be longer than the service gives at once."""
        query = {name: value for name, value in filters.items() if value}
        page = self.get(path, limit=min(size, MAX_PAGE_SIZE), **query)
        while page["next"] and (room := size - len(page["items"])):
            more = self.get(path, limit=min(room, MAX_PAGE_SIZE), cursor=page["next"], **query)
            page["items"] += more["items"]
            page["next"] = more["next"]
        return page

    def policy_id(self, reference: str) -> str:
        """A job stands for its best policy, and a deployment for its primary one."""
        if kind_of(reference) == "policy":
            return reference
        if policy_id := self.get(path_of(reference)).get("policy_id"):
            return str(policy_id)
        raise ClientError(f"{reference} has no policy.")

    def job_id(self, reference: str) -> str:
        """A policy or a deployment stands for the job that trained it."""
        return reference if kind_of(reference) == "job" else self.get(path_of(self.policy_id(reference)))["job_id"]

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **options)
        except (httpx.RequestError, UnicodeError) as error:
            reason = str(error).rstrip(".") or type(error).__name__
            raise UnavailableError(f"no answer from {self.url} ({reason}). Is `rlyard up` running there?") from None
        if response.is_success:
            return response
        if response.status_code == 401:
            problem = "does not accept this key" if self.key else "needs a key"
            raise ClientError(f"{self.url} {problem}. Set RLYARD_KEY, or --key, to one of its keys.")
        detail = response.reason_phrase
        with suppress(ValueError, KeyError, TypeError):  # A proxy's errors are no problem documents.
            detail = response.json()["detail"]
        if detail == response.reason_phrase:
            detail = f"{self.url}{path} answered {response.status_code} {detail}."
        raise (UnavailableError if response.status_code in (429, 502, 503, 504) else ClientError)(detail)

    def _document(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise ClientError(f"{self.url} did not answer with JSON. Is it an rlyard service?") from None
