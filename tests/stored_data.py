"""Makes the data directory that `test_stored_data.py` opens: python -m tests.stored_data

Make it again only while nothing is released. After that, a change of format needs a migration that this one passes.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.processes import Service, eventually

ARCHIVE = Path(__file__).with_name("stored_data_0001.tar.gz")
SMALL = {"policy_hidden": [8], "critic_hidden": [8], "env_copies": 2, "rollout_steps": 64}
GREEDY = {"deterministic": True}  # A policy that is served by sampling would answer at random.
REPAIRS = "state,action,next_state,probability,reward\nok,run,worn,1,10\nworn,run,worn,1,1\nworn,repair,ok,1,-3\n"


def fill(service):
    """Returns the id of the job that is left unfinished."""
    cartpole = {"env": "CartPole-v1", "algorithm": "ppo", "params": SMALL, "engine": "eager"}
    service.train(**cartpole, steps=1000, deploy="cartpole")
    service.call("POST", "/v1/environments?id=repairs", 201, content=REPAIRS, headers={"Content-Type": "text/csv"})
    service.train(env="repairs", max_episode_steps=10, deploy="repairs")
    service.call("POST", "/v1/sweeps?wait=600", 201, json={"base": cartpole | {"steps": 1}, "seeds": [0, 1]})
    service.call("POST", "/v1/evaluations?wait=600", 201, json={"candidates": [{"deployment": "cartpole"}]})
    unfinished = service.submit(**cartpole, steps=10**9)
    eventually(lambda: service.job(unfinished)["policy_id"])
    service.call("POST", f"/v1/jobs/{unfinished}/cancel")
    return service.ended(unfinished, "cancelled")["id"]


def answers(service):
    """What must not change."""
    policies = service.call("GET", "/v1/policies")["items"]
    return {
        "actions": [service.act(each["id"], **each["example_request"], **GREEDY, details=True) for each in policies],
        "deployments": [
            service.ask("cartpole", observation=[0, 0, 0.1, 1], **GREEDY),
            service.ask("repairs", observation="worn"),
        ],
        "jobs": [[job["id"], job["status"], job["best_return"]] for job in service.call("GET", "/v1/jobs")["items"]],
        "scores": [
            result["mean_return"]
            for kind in ("sweeps", "evaluations")
            for result in service.call("GET", f"/v1/{kind}")["items"][0]["results"]
        ],
    }


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), database_url="", env_modules="") as service:
        up = service.up()
        expected = {"unfinished": fill(service), "answers": answers(service)}
        up.terminate()
        up.wait()
        (service.data_dir / "expected.json").write_text(json.dumps(expected))
        with tarfile.open(ARCHIVE, "w:gz") as archive:
            archive.add(service.data_dir, "data", filter=_anonymous)
    print(f"Wrote {ARCHIVE.stat().st_size:,} bytes to {ARCHIVE}.", file=sys.stderr)
