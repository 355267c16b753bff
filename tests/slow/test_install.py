"""The README's commands, as a user meets them: in a new virtual environment, outside the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import Service, eventually

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of the last commit, not the working tree. Each way to install reuses its dependencies."""
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", ROOT, folder)
    run(sys.executable, "-m", "venv", folder / ".venv")
    return folder


@pytest.mark.parametrize("source", ["wheel", "git", "make run"])
def test_the_readmes_commands_work_on_an_installed_copy(clone, tmp_path, monkeypatch, source):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    pip, folder = clone / ".venv/bin/pip", clone if source == "make run" else tmp_path
    run(pip, "uninstall", "--yes", "rlyard")
    if source == "make run":
        program, arguments = "make", ["run", "ARGS=--env-module stock.py"]
    else:
        if source == "wheel":
            run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        requirement = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{clone.as_uri()}"
        run(pip, "install", "--constraint", ROOT / "constraints.txt", requirement)
        (folder / ".venv").symlink_to(clone / ".venv")
        program, arguments = folder / ".venv/bin/rlyard", ["up", "--env-module", "stock.py"]
    (folder / "stock.py").write_text(*blocks("python"))

    # The first of these two is run here in its own way, and the second needs an address that users look up.
    script = [block for block in blocks("sh") if block != "make run\n" and "CPU_INDEX" not in block]
    with Service(folder, command=program, env_modules="") as service:
        process = service.start(*arguments)
        eventually(lambda: process.poll() is not None or service.is_ready(), seconds=900)
        # curl ends no answer with a newline.
        commands = "".join(script).replace(":8000", f":{service.port}").replace("\n", "; echo\n")
        printed = run("sh", "-ec", commands, cwd=folder, env=os.environ | {"RLYARD_PORT": str(service.port)})
        cartpole = service.call("GET", "/v1/deployments/cartpole")
        stock_file = service.onnx(service.call("GET", "/v1/deployments/stock")["policy_id"])
        page = service.http.get("/").raise_for_status().text
        for file in re.findall(r"static/[\w.-]+", page):
            service.http.get(file).raise_for_status()

    cartpole_action, stock, stock_action = map(json.loads, re.findall(r"^{.*", printed, re.MULTILINE))
    assert "reached its target of 475" in printed
    assert cartpole_action["policy_id"] == cartpole["policy_id"]
    assert stock["status"] == "succeeded"
    assert stock_action["action"] > 0, "With an empty shelf, it should order."
    assert printed.count(" 2 of 2 ") == 2, "Each of the sweep's settings has both its seeds."
    assert re.search(r"^stock +-?\d", printed, re.MULTILINE), "The evaluation has a return."
    assert (folder / "stock.onnx").read_bytes() == stock_file
