"""With keys, every route is closed unless the contract leaves it open."""

import re

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from service.app import ROUTERS
from tests.processes import Service, eventually

FULL, SECOND, ACT = "full-9f2c1d", "second-77ab", "act-only-41e0"
STORAGE_SECRET = "storage-5c1e"
OPEN = {"/", "/healthz", "/readyz", "/docs", "/openapi.json", "/docs/static/swagger-ui.css"}
OPEN |= {"/static/{name}", "/static/app.js"}
# From the routers, so that routes that the OpenAPI document leaves out are walked too.
ROUTES = [
    (method, route.path) for router in ROUTERS for route in router.routes for method in getattr(route, "methods", ())
]
OTHERS = [("GET", path) for path in (*OPEN, "/docs/oauth2-redirect", "/nowhere", "/docs/static/../../v1/jobs")]
LOOKALIKES = [("POST", "/healthz"), ("DELETE", "/v1/environments/x/act"), ("POST", "/v1/jobs/act"), ("GET", "/v2x")]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(
        tmp_path_factory.mktemp("keys"), api_keys=f"{FULL}, {SECOND}", act_keys=ACT, api_processes=2
    ) as service:
        service.environment["AWS_SECRET_ACCESS_KEY"] = STORAGE_SECRET
        service.up()
        service.train(env="Cue-v0", steps=1, deploy="x")
        yield service


def authorised(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def status(service, method, path, headers):
    """On a new connection, so that both processes are asked."""
    target = re.sub(r"{.*?}", "unknown", path).encode()
    with httpx.Client(trust_env=False, verify=False) as client:
        return client.request(method, service.url, headers=headers, extensions={"target": target}).status_code


def test_every_route_refuses_a_missing_wrong_or_act_only_key(service):
    documented = service.call("GET", "/openapi.json")["paths"]
    assert {(method.upper(), path) for path in documented for method in documented[path]} <= {
        (method, path.replace(":path", "")) for method, path in ROUTES
    }
    wrong = [
        {},
        authorised("wrong"),
        authorised(FULL[:-1]),
        {"Authorization": FULL},
        {"Authorization": f"Basic {FULL}"},
    ]
    for method, path in ROUTES + OTHERS + LOOKALIKES:
        refused = {status(service, method, path, headers) for headers in wrong}
        if method == "GET" and path in OPEN:
            assert refused == {404 if "{" in path else 200}, path
            continue
        assert refused == {401}, (method, path)
        asks_for_actions = (method, path) in ROUTES and (path.endswith("}/act") or path.startswith("/v2"))
        assert (status(service, method, path, authorised(ACT)) == 403) != asks_for_actions, (method, path)
        if path != "/v1/environments":  # Slow, and no different.
            assert status(service, method, path, authorised(SECOND)) not in (401, 403), (method, path)


def test_the_stream_needs_a_key_too(service):
    for key in (None, "wrong"):
        with pytest.raises(InvalidStatus, match="401"):
            service.stream("x", additional_headers=authorised(key))
    for key in (FULL, ACT):
        with service.stream("x", additional_headers=authorised(key)) as stream:
            stream.send('{"observation": [0]}')
            assert '"action"' in stream.recv()


def test_with_a_key_any_host_name_works(service):
    service.call("GET", "/v1/limits", headers={"Host": "rlyard.internal.example"})


def test_no_key_reaches_a_log_or_a_process_that_runs_users_code(service):
    service.http.get(f"/v1/jobs?key={FULL}", headers=authorised(f"{FULL}x"))
    job_id = service.submit(env="Faulty-v0", env_params={"fault": "hangs", "after": 5})
    eventually(lambda: "hanging" in service.job_log(job_id))
    forked = [process for process in service.processes() if "forkserver" in " ".join(process.cmdline())]
    assert len(forked) >= 3
    assert STORAGE_SECRET in str(service.worker().environ())
    assert STORAGE_SECRET not in str([process.environ() for process in forked])
    seen = [str(process.environ()) for process in [*forked, service.worker()]]
    service.call("POST", f"/v1/jobs/{job_id}/cancel")
    for text in [*seen, service.log(), service.job_log(job_id), service.http.get("/metrics").text]:
        assert not [key for key in (FULL, SECOND, ACT) if key in text]
