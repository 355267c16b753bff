"""Serves the dashboard's files. They are open to all: whatever the page shows, it asks the API for, with a key."""

import base64
import hashlib
import re
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from service.routing import AppBackends, make_router

router = make_router("Dashboard")

_PAGE = Path(__file__).with_name("index.html").read_text(encoding="utf-8")
_FILES = StaticFiles(packages=[("service.dashboard", "static"), ("service.dashboard", "vendor")])
(_IMPORT_MAP,) = re.findall(r'<script type="importmap">(.*?)</script>', _PAGE, re.DOTALL)
_POLICY = [
    "default-src 'none'",
    f"script-src 'self' 'sha256-{base64.b64encode(hashlib.sha256(_IMPORT_MAP.encode()).digest()).decode()}'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self'",
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses innerHTML and its like, so no text can become markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
]
# Browsers check each file before they use it again, so an upgrade never mixes old modules with new.
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-cache",
    "X-Content-Type-Options": "nosniff",
}


@router.get("/", include_in_schema=False)
async def dashboard(backends: AppBackends) -> HTMLResponse:
    needs_key = "true" if backends.settings.has_keys else "false"
    return HTMLResponse(_PAGE.replace("{needs_key}", needs_key), headers=_HEADERS)


@router.get("/static/{name}", include_in_schema=False)
async def dashboard_file(request: Request, name: str) -> Response:
    response = await _FILES.get_response(name, request.scope)
    response.headers.update(_HEADERS)
    return response
