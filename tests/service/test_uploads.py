"""Environments whose Python source a caller uploads."""

import pytest

from tests.processes import Service

SOURCE = """\
import os
from pathlib import Path

import gymnasium


class Lever(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1), gymnasium.spaces.Discrete(2)

    def __init__(self, pay=1.0, diary=None):
        self.pay = pay
        if diary:
            Path(diary).write_text(str(dict(os.environ)) + Path("/proc/self/environ").read_text())

    def reset(self, *, seed=None, options=None):
        return [0.5], {"expert_action": 0}

    def step(self, action):
        return [0.5], action / self.pay, False, False, {"expert_action": 0}
"""
REGISTERED = 'gymnasium.register("Lever-v0", "lever:Lever", max_episode_steps=4)\n'
KEY = "a-key-that-no-upload-may-see"


def upload(env_id, source):
    return {"json": {"id": env_id, "kind": "python", "source": source}}


@pytest.fixture(scope="module")
def trusting(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("trusting"), api_keys=KEY, probe_seconds=5) as service:
        service.up("--allow-env-uploads")
        yield service


def test_an_upload_as_windows_saves_it_trains_and_is_compared_and_sees_no_secret(trusting, tmp_path):
    saved = "\ufeff" + (SOURCE + REGISTERED + 'gymnasium.register("Other-v0", Lever)').replace("\n", "\r\n")
    assert trusting.call("POST", "/v1/environments", 201, **upload("Lever-v0", saved))["max_episode_steps"] == 4
    diary = tmp_path / "diary"
    job = trusting.train(env="Lever-v0", env_params={"pay": 0.5, "diary": str(diary)}, target_return=8)
    assert job["reached_target"]
    assert "PATH" in diary.read_text()
    assert not any(secret in diary.read_text() for secret in (KEY, "DATABASE_URL", "BROKER_URL", "STORAGE_URL"))

    body = {"env_params": {"pay": 2}, "candidates": [{"expert": True}, {"policy_id": job["policy_id"]}]}
    results = trusting.call("POST", "/v1/evaluations", 201, json=body, params={"wait": 60})["results"]
    assert [result["mean_return"] for result in results] == [0, 2]

    trusting.refusal("POST", "/v1/environments", 409, **upload("Lever-v0", SOURCE))
    trusting.refusal("DELETE", "/v1/environments/Lever-v0", 409)
    assert "line 19" in trusting.refusal("POST", "/v1/jobs", json={"env": "Lever-v0", "env_params": {"pay": 0}})
    assert "Did you mean 'pay'" in trusting.refusal(
        "POST", "/v1/jobs", json={"env": "Lever-v0", "env_params": {"pey": 0}}
    )


@pytest.mark.parametrize(
    ("source", "parts"),
    [
        (SOURCE.replace("options=None):", "options=None)"), ["SyntaxError: expected ':'", "line 15"]),
        (SOURCE.replace("import os", "import os, missing_package"), ["No module named 'missing_package'", "line 1"]),
        (SOURCE.replace("self.pay = pay", "self.pay = pey"), ["could not be made", "NameError", "line 11"]),
        (SOURCE.replace("action / self.pay", "action / self.pey"), ["step failed", "AttributeError", "line 19"]),
        (SOURCE + "raise SystemExit(3)", ["SystemExit", "line 20"]),
        (SOURCE + "os._exit(3)", ["exited with status 3"]),
        (SOURCE + "while True: pass", ["hung"]),
        (SOURCE + REGISTERED + REGISTERED.replace("v0", "v1"), ["registers Lever-v0, Lever-v1. Use one of those"]),
        ("x = 1", ["expected one subclass of gymnasium.Env; got none"]),
        (SOURCE + "class Other(gymnasium.Env): pass", ["got Lever, Other"]),
    ],
)
def test_a_broken_upload_is_refused_with_its_line_and_cause(trusting, source, parts):
    detail = trusting.refusal("POST", "/v1/environments", **upload("Broken", source))
    assert all(part in detail for part in parts), detail
    trusting.refusal("GET", "/v1/environments/Broken", 404)


def test_with_uploads_off_no_callers_code_runs_even_if_it_was_stored_before(own_service, tmp_path):
    service, mark = own_service, tmp_path / "it ran"
    source = f"{SOURCE}Path({str(mark)!r}).touch()"
    api = service.up("--allow-env-uploads", command="api")
    service.call("POST", "/v1/environments", 201, **upload("Stored", source))
    waiting = service.submit(env="Stored")
    api.terminate()
    api.wait()
    mark.unlink()

    service.up()
    assert "--allow-env-uploads" in service.ended(waiting, "failed")["error"]
    assert "--allow-env-uploads" in service.refusal("POST", "/v1/environments", 403, **upload("New", source))
    for path, body in [
        ("/v1/jobs", {"env": "Stored"}),
        ("/v1/jobs", {"env": "Stored", "max_env_copies": 1}),
        ("/v1/sweeps", {"base": {"env": "Stored"}, "seeds": [0]}),
        ("/v1/evaluations", {"env": "Stored", "candidates": [{"expert": True}]}),
    ]:
        assert "--allow-env-uploads" in service.refusal("POST", path, json=body)
    assert "Stored" not in [env["id"] for env in service.call("GET", "/v1/environments?cursor=Stor&limit=1")["items"]]
    assert not mark.exists()
