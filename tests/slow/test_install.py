"""As a user gets it: installed in a new virtual environment, outside the checkout."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import Service

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readmes_requests_work_on_an_installed_copy(tmp_path, source):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        requirement = f"git+{ROOT.as_uri()}"  # The last commit, not the working tree.
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--constraint", ROOT / "constraints.txt", requirement)

    readme = (ROOT / "README.md").read_text()
    (tmp_path / "stock.py").write_text(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1])
    with Service(tmp_path, command=tmp_path / "venv/bin/rlyard", env_modules="") as service:
        service.up("--env-module", "stock.py")
        requests = re.findall(r"^curl .*$", readme.replace(":8000", f":{service.port}"), re.MULTILINE)
        cartpole, cartpole_action, stock, stock_action = (json.loads(run("sh", "-c", line)) for line in requests)
    assert (cartpole["status"], cartpole["reached_target"], stock["status"]) == ("succeeded", True, "succeeded")
    assert cartpole_action["policy_id"] == cartpole["policy_id"]
    assert stock_action["action"] > 0, "With an empty shelf, it should order."
