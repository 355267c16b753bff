"""A TypeScript client, generated from the OpenAPI document by openapi-typescript."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples/typescript"


def test_a_generated_client_type_checks_and_trains_and_queries_a_policy(service, tmp_path):
    def npm(*words, succeeds=True):
        settings = os.environ | {"RLYARD_URL": service.url, "npm_config_update_notifier": "false"}
        done = subprocess.run(["npm", *words], cwd=tmp_path, env=settings, capture_output=True, text=True, timeout=300)
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout

    for name in ["package.json", "train.ts"]:
        shutil.copy(EXAMPLE / name, tmp_path)
    npm("install", "--no-audit", "--no-fund", "--ignore-scripts")
    npm("run", "generate")
    answer = json.loads(npm("start").splitlines()[-1])
    job = service.job(answer["job_id"])
    assert (job["reached_target"], answer["policy_id"]) == (True, job["policy_id"])
    assert answer["action"] == service.ask("cartpole-ts", observation=[0.01, 0.2, -0.03, 0.1])["action"]

    # The types must say something: a misspelt parameter and a wrong type do not compile.
    script = tmp_path / "train.ts"
    script.write_text(script.read_text().replace("gamma:", "gama:").replace("wait: 240", 'wait: "240"'))
    errors = npm("start", succeeds=False)
    assert "'gama' does not exist" in errors
    assert "'string' is not assignable to type 'number'" in errors
