"""Native steps are the eager ones, only faster."""

import itertools
import json

import pytest
import torch

from rl import checkpoint
from rl.agents.dvg import DVG
from rl.agents.trajectory import TrajectoryLearner
from rl.engine import NativeSteps
from rl.events import Checkpoint, Progress
from rl.parts import cache
from rl.parts.native import tensors_of
from rl.parts.products import product
from tests.rl.running import Run, Setup, are_equal

MAIN_TASKS = {"dqn": "CartPole-v1", "ppo": "CartPole-v1", "sac": "Pendulum-v1"}
HARDER_SPACES = [
    ("dqn", "Masked-v0", {}),
    ("ppo", "Masked-v0", {"sizes": [3, 5]}),
    ("ppo", "Cue-v0", {"observations": "nested", "actions": "box"}),
    ("actor_critic", "CartPole-v1", {}),
    ("dagger", "Tightrope-v0", {}),
    ("dqn", "ALE/Pong-v5", {}),
    *((algorithm, "Pendulum-v1", {}) for algorithm in ("dvg", "svg1", "svg_inf")),
]


def go_native(agent):
    steps = NativeSteps(agent)
    steps.request("native", compiling=lambda: None, compile_later=pytest.fail)
    steps.switch_if_ready()
    assert steps.engine == "native"


def update(agent):
    """Each of an agent's learning steps, at least once."""
    if not isinstance(agent, TrajectoryLearner):
        return agent.update()
    if isinstance(agent, DVG):
        agent.imagine(agent.imagined.states[0].clone())
    return agent.fit_model() | agent.ascend(10)


def assert_same_updates(job):
    eager, native = job.trained_agent(4), job.trained_agent(4)
    before = checkpoint.save(eager, {})
    go_native(native)
    for _ in range(5):
        torch.testing.assert_close(native.act(), eager.act(), atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(update(native), update(eager), atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(tensors_of(native), tensors_of(eager), atol=5e-5, rtol=1e-3)
    assert checkpoint.save(eager, {})[checkpoint.TENSORS_FILE] != before[checkpoint.TENSORS_FILE]


@pytest.mark.parametrize("algorithm", MAIN_TASKS)
def test_native_updates_match_eager_ones_and_one_compile_serves_other_numbers(algorithm):
    usual = Setup(env=MAIN_TASKS[algorithm], algorithm=algorithm)
    assert_same_updates(usual)
    numbers = {name: 0.8 * value + 1e-4 for name, value in usual.plan.params.items() if isinstance(value, float)}
    other = Setup(env=MAIN_TASKS[algorithm], algorithm=algorithm, params=numbers, seed=5)
    assert NativeSteps(other.agent()).are_compiled()
    assert_same_updates(other)


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "env", "env_params"), HARDER_SPACES)
def test_native_updates_match_eager_ones_on_harder_spaces(algorithm, env, env_params):
    assert_same_updates(Setup(env=env, env_params=env_params, algorithm=algorithm))


@pytest.mark.parametrize("transposed", [False, True])
def test_products_of_every_shape_match_torchs(transposed):
    for rows, depth, columns in [*itertools.product([1, 5, 16, 21], [1, 9], [1, 16, 19]), (256, 200, 190)]:
        left, right = torch.randn(rows, depth), torch.randn(depth, columns)
        if transposed:
            left, right = left.T.contiguous().T, right.T.contiguous().T
        torch.testing.assert_close(product(left, right), left @ right, atol=1e-4, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("beats_mkl", [False, True])
def test_large_products_match_eager_ones_on_either_kind_of_cpu(beats_mkl, monkeypatch, tmp_path):
    monkeypatch.setattr("rl.parts.products.BEATS_MKL", beats_mkl)
    monkeypatch.setenv("RLYARD_CACHE_DIR", str(tmp_path))
    assert_same_updates(Setup(env="CartPole-v1", params={"critic_hidden": [256, 192], "batch_size": 256}))


def test_auto_starts_eagerly_and_switches_once_the_steps_are_compiled(monkeypatch, tmp_path):
    job = Setup(env="CartPole-v1", algorithm="dqn", engine="auto", steps=3000, eval_every=1000)
    NativeSteps(job.agent()).compile()
    monkeypatch.setattr("rl.engine._HEAD_START_SECONDS", 0)
    compiled = cache.folder_for(job.agent().architecture)
    monkeypatch.setenv("RLYARD_CACHE_DIR", str(tmp_path))
    requests, run = [], Run([])
    for event in job.events(compile_later=lambda: requests.append("compile")):
        run.events.append(event)
        for file in compiled.iterdir():
            if not (link := tmp_path / compiled.name / file.name).exists():
                link.parent.mkdir(exist_ok=True)
                link.symlink_to(file)
    engines = [progress.engine for progress in run.all(Progress)]
    assert (requests, engines[0], engines[-1]) == (["compile"], "eager", "auto")
    assert {progress.engine for progress in job.run().all(Progress)} == {"native"}


def test_a_short_job_orders_its_compile_only_once_it_is_over(monkeypatch, tmp_path):
    monkeypatch.setenv("RLYARD_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("rl.engine._HEAD_START_SECONDS", 600)
    happened = []
    for event in Setup(env="Cue-v0", engine="auto", steps=600).events(compile_later=lambda: happened.append("compile")):
        happened.append(event)  # noqa: PERF402 (the compile is noted meanwhile)
    assert happened.index("compile") == len(happened) - 2


def test_steps_that_were_compiled_for_other_shapes_are_never_run(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("RLYARD_CACHE_DIR", str(tmp_path))
    job = Setup(env="CartPole-v1", engine="native", steps=1)
    folder = cache.folder_for(job.agent().architecture)
    folder.mkdir()
    for step in ("act", "update"):
        (folder / f"{step}-1.json").write_text(json.dumps({"inputs": {"steps": "torch.int64 (2,) (1,)"}}))
    assert job.run().last(Progress).engine == "eager"
    assert "compiled for other shapes" in caplog.text


def test_a_compiler_that_fails_costs_only_speed(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("RLYARD_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("torch._inductor.aot_compile", lambda *_, **__: 1 / 0)
    broken, eager = (Setup(env="CartPole-v1", engine=engine, steps=1000).run() for engine in ("native", "eager"))
    assert broken.last(Checkpoint).steps >= 1000
    assert are_equal(broken.tensors, eager.tensors)
    assert "could not be compiled" in caplog.text
