"""The order in which a worker compiles."""

from tests.processes import eventually
from tests.rl.running import Setup
from workers import compiler


def test_the_latest_request_is_compiled_first_and_each_only_once(monkeypatch):
    started, child = [], compiler.Child

    def brief_child(_, plan, spaces):
        started.append(plan.algorithm)
        return child("builtins:id")

    monkeypatch.setattr(compiler, "Child", brief_child)
    waiting = compiler.Compiler()
    for algorithm in ("vpg", "dqn", "ppo", "dqn"):
        job = Setup(env="CartPole-v1", algorithm=algorithm)
        waiting.request(job.plan, job.spaces)
    with waiting:
        eventually(lambda: "vpg" in started)
    assert started == ["dqn", "ppo", "vpg"]
