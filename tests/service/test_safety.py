"""Safe with no settings."""

import contextlib
import queue
import re
import socket
import subprocess
import sys

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rl.catalog.algorithms import ALGORITHMS
from service import limits
from service.acting.schemas import ActRequest
from service.jobs.schemas import JobSpec


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example:8000"},
        {"Host": "[::1"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_other_sites_cannot_drive_it_through_a_browser(service, headers):
    assert service.refusal("POST", "/v1/jobs/any/cancel", 403, headers=headers).startswith(next(iter(headers)))


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_its_own_pages_can(service, host):
    service.call("GET", "/v1/limits", headers={"Host": host, "Origin": f"http://{host}"})


def test_a_body_must_say_that_it_is_json(service):
    detail = service.refusal(
        "POST", "/v1/jobs", content='{"env": "CartPole-v1"}', headers={"Content-Type": "text/plain"}
    )
    assert detail == "Content-Type: expected application/json; got 'text/plain'."


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_stated_limit_is_refused(service, chunked):
    assert service.call("GET", "/v1/limits")["max_body_bytes"] == limits.MAX_BODY_BYTES
    body, headers = b" " * (limits.MAX_BODY_BYTES + 1), {"Content-Type": "application/json"}
    assert "limit" in service.refusal(
        "POST", "/v1/jobs", 413, content=iter([body]) if chunked else body, headers=headers
    )


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
def test_an_answer_without_a_body_is_not_held_back(service, connection):
    assert service.http.head("/docs/static/swagger-ui.css", headers={"Connection": connection}, timeout=10).is_success


def test_a_name_cannot_borrow_another_routes_limit(service):
    service.refusal("PUT", "/v1/deployments/environments", 413, json={"policy_id": "x" * limits.MAX_BODY_BYTES})


@pytest.mark.slow
def test_a_body_that_stops_coming_is_given_up(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=60) as connection:
        connection.sendall(b"POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n{")
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


def test_it_talks_only_on_loopback(service):
    service.train(env="Cue-v0", steps=1)
    addresses = set()
    for process in service.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            addresses |= {end.ip for link in process.net_connections() for end in (link.laddr, link.raddr) if end}
    assert addresses == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["api", "--host", "0.0.0.0"], "loopback only"),
        (["up", "--slots", "0"], "slots: input should be greater than or equal to 1"),
        (["up", "--env-module", "missing.py"], "there is no file missing.py"),
        (["up", "--env-module", queue.__file__], "Rename the file."),
        (["migrate", "--data-dir", "service.log/below"], "could not be opened"),
    ],
)
def test_a_bad_command_ends_with_one_line(own_service, arguments, message):
    assert own_service.start(*arguments).wait(30) == 2
    (line,) = own_service.log().splitlines()
    assert message in line


def test_a_port_in_use_is_named(service, own_service):
    assert own_service.start("up", "--port", str(service.port)).wait(30) == 2
    assert f"port {service.port}" in own_service.log()


def test_the_api_and_the_worker_never_import_torch():
    check = "import sys, service.app, workers.app; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


numbers = st.integers(-(2**70), 2**70) | st.floats(allow_nan=False, allow_infinity=False) | st.integers(0, 3)
json_values = st.recursive(
    st.none() | st.booleans() | numbers | st.text(max_size=5),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(st.text(max_size=3), parts, max_size=2),
    max_leaves=5,
)
fuzzing = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=[HealthCheck.too_slow]
)


def bodies(fields):
    return st.dictionaries(st.sampled_from(sorted(fields)), json_values, max_size=2)


@given(
    bodies(JobSpec.model_fields), bodies({name for each in ALGORITHMS.values() for name in each.params.model_fields})
)
@fuzzing
def test_no_spec_causes_a_500(service, fields, params):
    response = service.http.post("/v1/jobs", json={"env": "CartPole-v1", "engine": "eager", "params": params} | fields)
    assert response.status_code in (201, 422), response.text
    if response.status_code == 201:
        assert service.http.post(f"/v1/jobs/{response.json()['id']}/cancel").status_code in (200, 409)


@pytest.fixture(scope="module")
def masked_policy(service):
    return service.train(env="Masked-v0", steps=1)["policy_id"]


@given(bodies(ActRequest.model_fields))
@fuzzing
def test_no_request_for_an_action_causes_a_500(service, masked_policy, fields):
    body = {"observation": [0], "action_mask": [1] * 6} | fields
    assert service.http.post(f"/v1/policies/{masked_policy}/act", json=body).status_code in (200, 422)


@pytest.mark.parametrize("name", ["nothing", "%00", "%ff%fe", "%0d%0aX:%20y", "9" * 5000])
def test_every_route_refuses_an_unknown_id(service, name):
    for path, operations in service.call("GET", "/openapi.json")["paths"].items():
        for method in operations if "{" in path else ():
            url = path.format_map(dict.fromkeys(re.findall(r"{(\w+)}", path), name))
            body = {"observation": [0]} if path.endswith("/act") else {}
            service.refusal(method, url, 422 if method == "put" else 404, json=body)
