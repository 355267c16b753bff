"""Who may call what. A route is closed unless it is listed here."""

import functools
import hashlib
import ipaddress
import re
from urllib.parse import urlsplit

from pydantic import SecretStr

from rl.errors import brief
from service.acting import paths
from service.errors import ForbiddenError, UnauthorisedError
from service.settings import Settings

_OPEN = re.compile(r"GET /(|healthz|readyz|openapi\.json|docs|(docs/)?static/[\w.-]+)")
_ACTING = re.compile(rf"POST {paths.ACT.pattern}|WEBSOCKET /v1/deployments/[^/]+/stream|(GET|POST) /v2(/.*)?")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_open(method: str, path: str) -> bool:
    return _OPEN.fullmatch(f"{method} {path}") is not None


class Access:
    def __init__(self, settings: Settings) -> None:
        self._full, self._acting = _digests(settings.api_keys), _digests(settings.act_keys)

    def check(self, method: str, path: str, headers: dict[bytes, bytes]) -> None:
        """No message here ever repeats a key."""
        if not (self._full or self._acting):
            # Only then can a web page gain anything by making a browser call us: it cannot know a key.
            return _check_local(headers.get(b"host", b""), headers.get(b"origin"))
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        # Digests are compared, so that the time this takes says nothing of a key.
        digest = hashlib.sha256(key.strip()).digest() if scheme.lower() == b"bearer" else None
        if digest in self._full or (digest in self._acting and _ACTING.fullmatch(f"{method} {path}")):
            return None
        if is_open(method, path):
            return None
        if digest in self._acting:
            raise ForbiddenError("Authorization: this key may only ask for actions.")
        raise UnauthorisedError('Authorization: expected "Bearer KEY", with one of this service\'s keys.')


def _digests(keys: list[SecretStr]) -> set[bytes]:
    return {hashlib.sha256(key.get_secret_value().encode()).digest() for key in keys}


@functools.lru_cache(maxsize=64)
def _check_local(raw_host: bytes, raw_origin: bytes | None) -> None:
    """Any web page can make a browser call localhost. A form's POST shows in Origin, and DNS rebinding in Host."""
    host = raw_host.decode("latin-1")
    try:
        is_local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        is_local = False
    if not is_local:
        raise ForbiddenError(f"Host: without keys, expected localhost or a loopback address; got {brief(host)}.")
    if raw_origin is not None and raw_origin.partition(b"://")[2] != raw_host:
        origin = brief(raw_origin.decode("latin-1"))
        raise ForbiddenError(f"Origin: pages of other sites may not call this service; got {origin}.")
