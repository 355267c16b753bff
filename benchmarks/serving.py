"""Times `act` beside the usual ways to serve a policy.

    python benchmarks/serving.py --peer-python /path/to/peer/venv/bin/python

Each server gets one core, and wrk another. rlyard runs with a key, validation and metrics on.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
import psutil
import uvloop
from running import paused, running, running_service, started
from websockets.asyncio.client import connect

KEY = "benchmark"
CONNECTIONS, SECONDS, ROUNDS = 32, 3, 3
ONE = {"observation": [0.01, 0.2, -0.03, 0.1]}
LOAD_CORE, SERVER_CORE = sorted(os.sched_getaffinity(0))[:2]
HERE = Path(__file__).parent
PEERS = {
    "Typed async FastAPI route, same ONNX file": ("fastapi_with_onnx", "/docs"),
    "FastAPI with Stable-Baselines3": ("fastapi_with_sb3", "/docs"),
    "BentoML, same ONNX file": ("bentoml_with_onnx", "/readyz"),
    "LitServe, same ONNX file": ("litserve_with_onnx", "/health"),
}
WRK_SCRIPT = """
wrk.method, wrk.body = "POST", [==[%s]==]
wrk.headers["Content-Type"], wrk.headers["Authorization"] = "application/json", "Bearer %s"
function done(summary, latency)
  local errors = summary.errors.status + summary.errors.timeout + summary.errors.read + summary.errors.write
  print(errors, summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3)
end
"""
Timing = tuple[float, ...]  # Requests per second, then p50 and p99 in milliseconds.


def wrk(client: httpx.Client, path: str, body: object, seconds: int = SECONDS) -> Timing:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(WRK_SCRIPT % (json.dumps(body), KEY))
        script.flush()
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", script.name, str(client.base_url.join(path))]
        report = subprocess.check_output(["taskset", "-c", str(LOAD_CORE), "wrk", *options], text=True)
    errors, *timing = map(float, report.splitlines()[-1].split())
    assert not errors, report
    return tuple(timing)


async def stream(client: httpx.Client, connections: int) -> Timing:
    """Control loops: each connection waits for an answer before it sends the next observation."""
    url, message, waits = f"ws://127.0.0.1:{client.base_url.port}/v1/deployments/one/stream", json.dumps(ONE), []

    async def loop() -> None:
        async with connect(url, additional_headers={"Authorization": f"Bearer {KEY}"}, proxy=None) as socket:
            end = time.perf_counter() + SECONDS
            while (start := time.perf_counter()) < end:
                await socket.send(message)
                assert '"action"' in await socket.recv()
                waits.append(1e3 * (time.perf_counter() - start))

    await asyncio.gather(*(loop() for _ in range(connections)))
    return len(waits) / SECONDS, statistics.median(waits), statistics.quantiles(waits, n=100)[-1]


def show(name: str, rounds: list[Timing], ours: list[Timing] | None = None) -> None:
    rate, p50, p99 = map(statistics.median, zip(*rounds, strict=True))
    ratio = f" {statistics.median(each[0] for each in ours) / rate:.1f} |" if ours else ""
    print(f"| {name} | {rate:,.0f} | {p50:.2f} | {p99:.2f} |{ratio}", flush=True)


def beside_the_peers(client: httpx.Client, python: str, graph: Path) -> None:
    print("| Server | Requests per second | p50, ms | p99, ms | rlyard's ratio |\n|---|---|---|---|---|")
    all_ours, service = [], started()
    for name, (kind, ready_path) in PEERS.items():
        turns = []
        with running([python, str(HERE / "peers/servers.py"), kind, "{port}", str(graph)], ready_path) as peer:
            wrk(peer, "/act", ONE, 1)
            for _ in range(ROUNDS):
                with paused(service):
                    theirs = wrk(peer, "/act", ONE)
                with paused([process for process in started() if process not in service]):
                    turns.append((theirs, wrk(client, "/v1/deployments/one/act", ONE)))
        show(name, [theirs for theirs, _ in turns], [ours for _, ours in turns])
        all_ours += [ours for _, ours in turns]
    show("rlyard", all_ours)


def other_requests(client: httpx.Client, examples: dict[str, object]) -> None:
    tensor = {"name": "observation", "shape": [1, 4], "datatype": "FP32", "data": ONE["observation"]}
    print("\n| Request | Per second | p50, ms | p99, ms |\n|---|---|---|---|")
    for name, path, body in [
        ("Batch of 100", "/v1/deployments/one/act", {"observations": [ONE["observation"]] * 100}),
        ("Dict of three parts", "/v1/deployments/dict/act", examples["dict"]),
        ("Four 84 x 84 frames, in base64", "/v1/deployments/image/act", examples["image"]),
        ("Open Inference Protocol", "/v2/models/one/infer", {"inputs": [tensor]}),
        ("Batch of 10,000", "/v1/deployments/one/act", {"observations": [ONE["observation"]] * 10_000}),
    ]:
        show(name, [wrk(client, path, body)])
    time.sleep(2)  # For the batches that were still queued.
    os.sched_setaffinity(0, {LOAD_CORE})
    for connections in (1, CONNECTIONS):
        show(f"WebSocket, {connections} at once", [uvloop.run(stream(client, connections))])


def memory_over_a_million(client: httpx.Client) -> None:
    (api,) = psutil.Process().children()
    before, rate = api.memory_info().rss, wrk(client, "/v1/deployments/one/act", ONE, 1)[0]
    seconds = int(1.1e6 / rate) + 1
    count = seconds * wrk(client, "/v1/deployments/one/act", ONE, seconds)[0]
    print(f"\nOver {count:,.0f} requests, memory went from {before / 1e6:.1f} to {api.memory_info().rss / 1e6:.1f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", required=True, help="has stable-baselines3, bentoml, litserve and onnxruntime")
    python = parser.parse_args().peer_python
    os.sched_setaffinity(0, {SERVER_CORE})
    os.environ["RLYARD_API_KEYS"] = KEY
    with running_service("--env-module", str(HERE / "dict_env.py")) as client, tempfile.TemporaryDirectory() as folder:
        client.headers["Authorization"] = f"Bearer {KEY}"
        policies = {}
        for name, env in {"one": "CartPole-v1", "dict": "Warehouse-v0", "image": "ALE/Pong-v5"}.items():
            spec = {"env": env, "steps": 1, "eval_episodes": 1, "engine": "eager", "deploy": name}
            policies[name] = f"/v1/policies/{client.post('/v1/jobs?wait=300', json=spec).json()['policy_id']}"
        (graph := Path(folder, "policy.onnx")).write_bytes(client.get(f"{policies['one']}/onnx").content)
        beside_the_peers(client, python, graph)
        other_requests(client, {name: client.get(path).json()["example_request"] for name, path in policies.items()})
        memory_over_a_million(client)


if __name__ == "__main__":
    main()
