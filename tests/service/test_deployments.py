"""Revisions and canaries, on a service with two API processes."""

import itertools
import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from service.tables import metadata
from tests.processes import Service, eventually

LOOK = {"observation": [0.3], "details": True}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("deployments"), api_processes=2, max_waiting_requests=2) as service:
        service.up()
        yield service


@pytest.fixture(scope="module")
def jobs(service):
    return [service.train(env="Cue-v0", algorithm="ppo", steps=1, seed=seed) for seed in range(3)]


@pytest.fixture(scope="module")
def policies(jobs):
    return [job["policy_id"] for job in jobs]


@pytest.fixture
def both_processes(service):
    """A client whose connection each API process holds."""
    clients = {}

    def connect_once_more():
        client = httpx.Client(base_url=service.url, trust_env=False)
        port = client.get("/healthz").extensions["network_stream"].get_extra_info("client_addr")[1]
        (owner,) = [p.pid for p in service.processes() if any(c.raddr[1:] == (port,) for c in p.net_connections())]
        if clients.setdefault(owner, client) is not client:
            client.close()
        return len(clients) == 2

    eventually(connect_once_more)
    yield list(clients.values())
    for client in clients.values():
        client.close()


def answering(client, name, **body):
    return client.post(f"/v1/deployments/{name}/act", json=LOOK | body).raise_for_status().json()["policy_id"]


def test_each_rollback_goes_one_whole_revision_further_back(service, policies):
    a, b, c = policies
    path = "/v1/deployments/stack"
    first = {"policy_id": a, "canary": {"policy_id": c, "share": 0.0}, "defaults": {"details": True}}
    service.call("PUT", path, 201, json=first)
    assert "no earlier revision" in service.refusal("POST", f"{path}/rollback", 409)
    assert [service.deploy("stack", policy)["revision"] for policy in (b, b, c)] == [2, 2, 3]
    assert "details" not in service.ask("stack", observation=[0])
    assert service.call("POST", f"{path}/rollback")["policy_id"] == service.ask("stack", **LOOK)["policy_id"] == b
    service.deploy("stack", a)
    assert service.call("POST", f"{path}/rollback")["policy_id"] == b
    assert service.call("POST", f"{path}/rollback").items() >= first.items()
    assert "details" in service.ask("stack", observation=[0])
    assert "details" not in service.ask("stack", observation=[0], details=False)
    history = service.call("GET", path)["history"]
    assert [(each["revision"], each["rolled_back_at"] is None) for each in history] == [
        (4, False),
        (3, False),
        (2, False),
        (1, True),
    ]
    assert "stack" in [each["name"] for each in service.call("GET", "/v1/deployments")["items"]]
    service.call("DELETE", path, 204)
    service.refusal("POST", f"{path}/act", 404, json=LOOK)


def test_a_job_stays_while_a_deployment_could_roll_back_to_it(service, policies):
    old, new = (service.train(env="Cue-v0", steps=1, deploy="kept") for _ in range(2))
    assert service.ask("kept", **LOOK)["policy_id"] == new["policy_id"]
    assert "kept" in service.refusal("DELETE", f"/v1/jobs/{old['id']}", 409)
    service.call("POST", "/v1/deployments/kept/rollback")
    service.call("DELETE", f"/v1/jobs/{new['id']}", 204)


def test_a_jobs_policy_ends_a_canary_and_keeps_the_defaults(service, policies):
    service.deploy(
        "retrained", policies[0], canary={"policy_id": policies[1], "share": 0.5}, defaults={"details": True}
    )
    service.train(env="Cue-v0", steps=1, deploy="retrained")
    now = service.call("GET", "/v1/deployments/retrained")
    assert (now["revision"], now["canary"], now["defaults"]) == (2, None, {"details": True})


def test_nothing_that_would_break_callers_takes_traffic(service, policies):
    def put(expect, **body):
        return service.refusal("PUT", "/v1/deployments/careful", expect, json=body)

    service.deploy("careful", policies[0])
    other = service.train(env="Cue-v0", env_params={"actions": "box"}, steps=1)["policy_id"]
    damaged = service.train(env="Cue-v0", steps=1)
    for graph in (service.data_dir / "files/jobs" / damaged["id"]).rglob("policy.onnx"):
        graph.write_bytes(graph.read_bytes()[:100])

    assert "are damaged" in put(503, policy_id=damaged["policy_id"])
    assert put(422, policy_id="nope").startswith("policy_id: There is no policy")
    assert put(422, policy_id=other, canary={"policy_id": "nope", "share": 0.1}).startswith("canary.policy_id:")
    assert put(422, policy_id=other, canary={"policy_id": other, "share": 10}).startswith("canary.share:")
    assert "Did you mean 'details'?" in put(422, policy_id=other, defaults={"detail": True})
    assert "spaces differ (action)" in put(409, policy_id=other)
    assert put(409, policy_id=policies[0], canary={"policy_id": other, "share": 0.1}, force=True).startswith("canary:")
    service.refusal("POST", "/v1/jobs", 409, json={"env": "CartPole-v1", "deploy": "careful"})
    assert service.ask("careful", **LOOK)["policy_id"] == policies[0]
    service.deploy("careful", other, force=True)
    assert service.ask("careful", **LOOK)["policy_id"] == other


def test_every_process_follows_a_change(service, policies, both_processes):
    service.deploy("followed", policies[0])
    assert [answering(client, "followed") for client in both_processes] == [policies[0]] * 2
    changer, follower = both_processes
    changer.put("/v1/deployments/followed", json={"policy_id": policies[1]}).raise_for_status()
    assert answering(changer, "followed") == policies[1]
    eventually(lambda: answering(follower, "followed") == policies[1], 3)
    changer.delete("/v1/deployments/followed").raise_for_status()
    eventually(lambda: follower.post("/v1/deployments/followed/act", json=LOOK).status_code == 404, 3)


def test_a_hundred_changes_under_load_lose_no_request_and_mislabel_none(service, policies, both_processes):
    value_of = {policy: service.act(policy, **LOOK)["details"]["value"] for policy in policies}
    assert len(set(value_of.values())) == 3
    service.deploy("busy", policies[0])
    done = threading.Event()

    def load(ask):
        seen = Counter()
        while not done.is_set():
            answer = ask()
            assert answer["details"]["value"] == value_of[answer["policy_id"]]
            seen[answer["policy_id"]] += 1
        return seen

    def over_http(client):
        return lambda: client.post("/v1/deployments/busy/act", json=LOOK).raise_for_status().json()

    with ThreadPoolExecutor() as pool, service.stream("busy") as stream:
        askers = [*map(over_http, both_processes), lambda: stream.send(json.dumps(LOOK)) or json.loads(stream.recv())]
        loads = [pool.submit(load, ask) for ask in askers]
        try:
            for change in itertools.islice(itertools.cycle([*policies[1:], "back", "back"]), 100):
                service.call("POST", "/v1/deployments/busy/rollback") if change == "back" else service.deploy(
                    "busy", change
                )
                time.sleep(0.03)
        finally:
            done.set()
        seen = [each.result() for each in loads]
    assert all(len(each) > 1 for each in seen)
    assert set(sum(seen, Counter())) == set(policies)


def test_a_canary_gets_its_share_and_a_key_keeps_its_side(service, policies, both_processes):
    primary, canary, _ = policies

    def on_the_canary(client):
        return {key for key in range(400) if answering(client, "split", routing_key=f"user {key}") == canary}

    service.deploy("split", primary, canary={"policy_id": canary, "share": 0.25})
    unkeyed = Counter(answering(client, "split") for client in both_processes for _ in range(400))
    assert unkeyed[canary] == pytest.approx(200, abs=60)  # Five standard deviations.
    counted = service.samples()
    for side, policy in [("primary", primary), ("canary", canary)]:
        assert counted["rlyard_deployment_actions_total", "split", side] == unkeyed[policy]

    keys = on_the_canary(both_processes[0])
    assert len(keys) == pytest.approx(100, abs=30)
    assert on_the_canary(both_processes[1]) == keys
    with Service(service.folder, **service.stores) as restarted:
        restarted.up(command="api")
        assert on_the_canary(restarted.http) == keys
        restarted.deploy("split", primary, canary={"policy_id": canary, "share": 0.5})
        assert on_the_canary(restarted.http) > keys


def test_a_stream_answers_in_order_survives_errors_and_follows_changes(service, policies):
    with pytest.raises(InvalidStatus, match="404"):
        service.stream("live")
    service.deploy("live", policies[0])
    slow = {"id": "big", "observations": [[0.123456789]] * 9000}
    messages = [slow, {"id": 1} | LOOK, {"id": [2], "observation": ["x"]}, {"id": 10**30} | LOOK, LOOK]
    with service.stream("live") as stream:
        for message in [*map(json.dumps, messages), "{", json.dumps(LOOK).encode()]:
            stream.send(message)
        answers = [json.loads(stream.recv()) for _ in range(7)]
        assert [answer.get("id") for answer in answers] == ["big", 1, [2], None, None, None, None]
        assert [answer.get("status") for answer in answers] == [None, None, 422, 422, None, 422, None]
        assert answers[4] == service.ask("live", **LOOK)
        assert answers[2]["detail"].startswith("observation[0]:")

        service.deploy("live", policies[1])
        eventually(lambda: stream.send(json.dumps(LOOK)) or json.loads(stream.recv())["policy_id"] == policies[1], 3)


def test_excess_large_requests_are_shed_while_small_ones_are_answered(service, policies):
    service.deploy("crowded", policies[0])
    body, release = json.dumps({"observations": [[0.5]] * 10}).encode(), threading.Event()

    def trickle():
        """A large body that has not finished arriving holds its place in the queue."""
        yield body
        release.wait(30)

    def post_slowly():
        headers = {"Content-Type": "application/json"}
        return httpx.post(f"{service.url}/v1/deployments/crowded/act", content=trickle(), headers=headers, timeout=60)

    with ThreadPoolExecutor(8) as pool:
        posts = [pool.submit(post_slowly) for _ in range(8)]  # The two processes have room for four.
        route = "/v1/deployments/{name}/act"
        eventually(lambda: service.samples().get(("rlyard_requests_total", "POST", route, "429"), 0) >= 4)
        service.ask("crowded", **LOOK)
        release.set()
        answers = [post.result() for post in posts]
    assert {(answer.status_code, answer.headers.get("Retry-After")) for answer in answers} == {(200, None), (429, "1")}
    assert post_slowly().status_code == 200


def test_metrics_count_jobs_and_keep_their_labels_bounded(service, jobs):
    def probe(round_):
        for number in range(5):
            name = f"{round_}-{number}"
            service.http.get(f"/{name}")
            service.http.get(f"/v1/jobs/{name}")
            service.http.post(f"/v1/deployments/{name}/act", json=LOOK)
        service.http.request(["PATCH", "PURGE"][round_], "/healthz")
        service.samples()
        return service.samples()

    before, after = probe(0), probe(1)
    assert before.keys() == after.keys()
    missing = "rlyard_requests_total", "GET", "/v1/jobs/{job_id}", "404"
    assert after[missing] == before[missing] + 5
    assert after["rlyard_jobs", "succeeded"] == len(service.call("GET", "/v1/jobs?status=succeeded")["items"])
    assert (after["rlyard_jobs", "queued"], after["rlyard_queue_wait_seconds",]) == (0, 0)


def test_loaded_deployments_answer_while_the_database_and_the_broker_are_down(service, policies, both_processes):
    def rename_tables(before, after):
        for store, tables in [("database_url", metadata.tables), ("broker_url", ["kombu_message", "kombu_queue"])]:
            for table in tables:
                service.query(f"ALTER TABLE {before}{table} RENAME TO {after}{table}", store)

    service.deploy("steady", policies[0])
    assert [answering(client, "steady") for client in both_processes] == [policies[0]] * 2
    rename_tables("", "gone_")
    eventually(lambda: service.log().count("Deployments stay as they are") == 2)
    assert [answering(client, "steady") for client in both_processes] == [policies[0]] * 2
    assert service.http.get("/v1/jobs").headers["Retry-After"] == "1"
    service.refusal("GET", "/readyz", 503)
    assert service.samples()["rlyard_database_up",] == 0
    rename_tables("gone_", "")
    newer = service.train(env="Cue-v0", steps=1, deploy="steady")["policy_id"]
    eventually(lambda: [answering(client, "steady") for client in both_processes] == [newer] * 2, 3)


def test_a_further_api_process_is_restarted_and_ends_with_the_first(own_service):
    def further():
        return [process for process in own_service.processes() if process.cmdline()[1:3] == ["-m", "service"]]

    first = own_service.up("--api-processes", "2", command="api")
    (second,) = eventually(further)
    second.kill()
    eventually(lambda: further() not in ([], [second]))
    first.kill()
    eventually(lambda: not own_service.processes(), 20)
