"""schemathesis, over the whole OpenAPI document."""

import subprocess

import pytest

from tests.processes import RLYARD, Service

pytestmark = pytest.mark.slow

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Real ids take it past the 404s. No wait, or a job that it starts could hold a request for an hour.
# One seed, or it would film a video for each.
CONFIG = """
[parameters]
"query.wait" = 0
"query.seed" = 0
{ids}
"""


@pytest.mark.parametrize("with_real_ids", [False, True])
def test_no_request_gets_a_500_or_an_answer_that_breaks_its_schema(tmp_path, with_real_ids):
    with Service(tmp_path, env_modules="", slots=1) as service:
        service.up()
        job = service.train(env="CartPole-v1", algorithm="ppo", steps=1, deploy="cartpole")
        sweep = service.call("POST", "/v1/sweeps?wait=120", 201, json={"base": job["spec"] | {"deploy": None}})
        compared = service.call(
            "POST", "/v1/evaluations?wait=120", 201, json={"candidates": [{"deployment": "cartpole"}]}
        )
        ids = {"job_id": job["id"], "policy_id": job["policy_id"], "name": "cartpole"}
        ids = ids | {"sweep_id": sweep["id"], "evaluation_id": compared["id"]} if with_real_ids else {}
        lines = "\n".join(f'"path.{name}" = "{value}"' for name, value in ids.items())
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(ids=lines))
        options = ["--checks", CHECKS, "--seed", "0", "--max-examples", "20", "--request-timeout", "120"]
        options += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
        options += ["--exclude-path-regex", "/events$"]  # A job that it starts would stream for as long as it trains.
        options += ["--exclude-method", "DELETE"] * with_real_ids
        command = [RLYARD.with_name("schemathesis"), "run", f"{service.url}/openapi.json", *options]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr
        assert "Traceback" not in service.log()
