"""What trying an environment finds, and what it costs."""

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.envs.toy_text import FrozenLakeEnv

from rl.envs.aliased import ShortCorridor
from rl.envs.description import describe
from rl.envs.source import EnvSource
from rl.errors import EnvironmentFaultError, InvalidInputError
from tests.envs import Drifting


@pytest.fixture
def described(monkeypatch):
    def described(kind):
        monkeypatch.setitem(gymnasium.registry, "Tried-v0", EnvSpec("Tried-v0", kind))
        return describe(EnvSource("Tried-v0"))

    return described


def test_a_simulator_is_reset_only_for_its_spaces_and_for_its_trial(described):
    seeds = []

    class Counted(Drifting):
        def reset(self, *, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed)

    described(Counted)
    assert seeds.count(0) == 2


def test_a_model_is_checked_on_one_more_copy(described):
    made = []

    class Counted(FrozenLakeEnv):
        def __init__(self):
            super().__init__()
            made.append(self)

    assert (described(Counted).model.states, len(made)) == (16, 2)


def test_a_model_that_the_steps_do_not_obey_is_not_used(described):
    class Costly(FrozenLakeEnv):
        def step(self, action):
            state, reward, *rest = super().step(action)
            return state, reward - 1, *rest

    assert described(Costly).model is None
    assert describe(EnvSource("Taxi-v4", {"fickle_passenger": True})).model is None


def test_a_model_that_each_copy_draws_is_refused():
    with pytest.raises(InvalidInputError, match="draws its own model"):
        describe(EnvSource("FrozenLake-v1", {"map_name": None}))


def test_a_pressure_called_p_is_no_model(described):
    class Boiler(ShortCorridor):
        state = None
        P = property(lambda self: self.state[0])

    assert described(Boiler).model is None


def test_a_missing_space_is_named(described):
    with pytest.raises(EnvironmentFaultError, match="observation space holds None"):
        described(type("Bare", (gymnasium.Env,), {"P": {}}))


def test_the_example_of_a_masked_environment_has_its_mask():
    observation, info = gymnasium.make("Taxi-v4").reset(seed=0)
    expected = {"observation": observation, "action_mask": info["action_mask"].tolist()}
    assert describe(EnvSource("Taxi-v4")).example_request == expected
