"""The guide's commands, the examples that they use, and its claim."""

import asyncio
import os
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.processes import RLYARD, Service

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
START, *COMMANDS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guide")
    (folder / "examples").symlink_to(ROOT / "examples")
    with Service(folder, env_modules="") as service:
        _, command, *options = shlex.split(START)
        service.up(*options, command=command)
        yield service


@pytest.fixture(scope="module")
def printed(shop):
    """With a token budget, since the last test trains in earnest."""
    script = "".join(COMMANDS).replace("train Inventory-v0", "train Inventory-v0 --steps 1 --engine eager")
    settings = os.environ | {"RLYARD_URL": shop.url, "PATH": f"{RLYARD.parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.check_output(["sh", "-ec", script], cwd=shop.folder, env=settings, text=True)


def test_the_commands_tune_compare_deploy_and_solve(shop, printed):
    lower, chosen, higher, *_ = (int(each.replace(",", "")) for each in re.findall(r"\nexpert +(\S+)", printed))
    assert chosen > max(lower, higher)
    assert len(re.findall(r"\nexpert .* 0 to 0\ncandidate ", printed)) == 2, "The rule is the one to beat."
    assert f"\n{shop.ask('inventory', observation=[3, 4, 5, 4])['action']}\n" in printed
    assert '\n"service"\n' in printed


@pytest.mark.usefixtures("printed")
def test_purchasing_asks_the_deployment_or_else_the_rule(shop, monkeypatch):
    monkeypatch.setenv("RLYARD_URL", shop.url)
    purchasing = runpy.run_path(ROOT / "examples/purchasing.py")
    transport = httpx.ASGITransport(purchasing["app"])

    async def order():
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            return (await client.post("/orders", json={"shop": "north", "on_shelf": 3, "on_the_way": [4, 5, 4]})).json()

    with purchasing["rlyard"]:
        answer = shop.ask("inventory", observation=[3, 4, 5, 4])
        assert asyncio.run(order()) == {"quantity": answer["action"], "decided_by": answer["policy_id"]}
        shop.call("DELETE", "/v1/deployments/inventory", 204)
        assert asyncio.run(order()) == {"quantity": 9, "decided_by": "base-stock rule"}


def test_defaults_beat_the_best_base_stock_rule(shop):
    job = shop.train(env="Inventory-v0", engine="native")
    request = {"candidates": [{"expert": True}, {"policy_id": job["policy_id"]}], "episodes": 200}
    _, learned = shop.call("POST", "/v1/evaluations?wait=300", 201, json=request)["results"]
    assert learned["difference_from_first"]["ci95"][0] > 0
