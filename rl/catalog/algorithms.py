"""The algorithms on offer. Each has its agent in the file of the same name in `rl/agents/`."""

from collections.abc import Callable
from dataclasses import dataclass

from rl.catalog import continuous_params, params, search_params
from rl.envs.description import Description
from rl.logic.env import is_proving
from rl.runtime.manifest import Kind
from rl.runtime.spaces import Box, Discrete

_ANY_ACTIONS = "Discrete, MultiDiscrete, MultiBinary or Box actions"
_BOUNDED_ACTIONS = "Box actions with finite bounds"
_BOUNDED_ACTIONS_NO_IMAGES = f"{_BOUNDED_ACTIONS}, and observations without images"


def _has_bounded_actions(env: Description) -> bool:
    return isinstance(env.spaces.action, Box) and env.spaces.action.is_bounded


def _can_be_modelled(env: Description) -> bool:
    return _has_bounded_actions(env) and not env.spaces.has_images


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    name: str
    summary: str
    params: type[params.Params]
    needs: str = _ANY_ACTIONS
    fits: Callable[[Description], bool] = lambda env: not env.spaces.are_documents
    steps: int = 500_000
    """The default budget without a target. With one, which usually ends the job, it is ten times this."""
    episodes_between_checks: int | None = 10
    """The default `eval_every`, in episodes of full length. None checks only at the end."""
    eval_episodes: int = 20
    policy_kind: Kind = "network"


ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in [
        Algorithm(
            name="value_iteration",
            summary="Solves a known model exactly, and serves the answer as a table.",
            params=params.ValueIterationParams,
            needs="a known model: a stored MDP, or an environment that exposes a true `P`",
            fits=lambda env: env.model is not None,
            steps=1_000_000,
            episodes_between_checks=None,
            eval_episodes=100,
            policy_kind="table",
        ),
        Algorithm(
            name="dqn",
            summary="Deep Q-learning: learns each action's value from replayed experience.",
            params=params.DQNParams,
            needs="Discrete actions",
            fits=lambda env: isinstance(env.spaces.action, Discrete),
            steps=200_000,
            episodes_between_checks=4,
        ),
        Algorithm(
            name="sac",
            summary="Soft actor-critic: learns a stochastic policy and two critics from replayed experience.",
            params=continuous_params.SACParams,
            needs=_BOUNDED_ACTIONS,
            fits=_has_bounded_actions,
            steps=100_000,
            episodes_between_checks=4,
        ),
        Algorithm(
            name="td3",
            summary="Twin delayed DPG: a deterministic policy that climbs the lower of two critics.",
            params=continuous_params.TD3Params,
            needs=_BOUNDED_ACTIONS,
            fits=_has_bounded_actions,
            steps=100_000,
            episodes_between_checks=4,
        ),
        Algorithm(
            name="svg0",
            summary="Stochastic value gradients without a model: a stochastic policy climbs a learned Q.",
            params=continuous_params.SVG0Params,
            needs=_BOUNDED_ACTIONS,
            fits=_has_bounded_actions,
            steps=100_000,
            episodes_between_checks=4,
        ),
        Algorithm(
            name="svg1",
            summary="Stochastic value gradients through one step of a learned model, and then a learned V.",
            params=continuous_params.SVG1Params,
            needs=_BOUNDED_ACTIONS_NO_IMAGES,
            fits=_can_be_modelled,
            steps=100_000,
            episodes_between_checks=4,
        ),
        Algorithm(
            name="dpg",
            summary="The deterministic policy gradient: a deterministic policy climbs a learned Q.",
            params=continuous_params.DPGParams,
            needs=_BOUNDED_ACTIONS,
            fits=_has_bounded_actions,
            steps=100_000,
            episodes_between_checks=4,
        ),
        Algorithm(
            name="ppo",
            summary="Proximal policy optimisation: improves a stochastic policy in small steps on fresh experience.",
            params=params.PPOParams,
        ),
        Algorithm(
            name="dvg",
            summary="Deterministic value gradients, along trajectories that a learned model imagines.",
            params=continuous_params.DVGParams,
            needs=_BOUNDED_ACTIONS_NO_IMAGES,
            fits=_can_be_modelled,
            steps=200_000,
            episodes_between_checks=10,
        ),
        Algorithm(
            name="svg_inf",
            summary="Stochastic value gradients back along whole real episodes, with a learned model and no critic.",
            params=continuous_params.SVGInfParams,
            needs=_BOUNDED_ACTIONS_NO_IMAGES,
            fits=_can_be_modelled,
            steps=200_000,
            episodes_between_checks=10,
        ),
        Algorithm(
            name="ac_er",
            summary="A likelihood-ratio actor-critic that replays experience under importance weights.",
            params=continuous_params.ACERParams,
            needs=_BOUNDED_ACTIONS,
            fits=_has_bounded_actions,
            steps=200_000,
            episodes_between_checks=10,
        ),
        Algorithm(
            name="actor_critic",
            summary="A policy gradient on bootstrapped advantages, with an update every few steps.",
            params=params.ActorCriticParams,
        ),
        Algorithm(
            name="vpg",
            summary="The vanilla policy gradient: Monte Carlo returns, less a learned baseline.",
            params=params.VPGParams,
            episodes_between_checks=32,
        ),
        Algorithm(
            name="reinforce",
            summary="The plainest policy gradient: makes the actions of good episodes likelier.",
            params=params.ReinforceParams,
            episodes_between_checks=32,
        ),
        Algorithm(
            name="dagger",
            summary="Imitation: the learner acts, and an expert says what it should have done.",
            params=params.DAggerParams,
            needs='an expert: a policy\'s id in params.expert, or info["expert_action"] from the environment',
            fits=lambda env: env.has_expert,
            steps=30_000,
            episodes_between_checks=4,
        ),
        Algorithm(
            name="expert_iteration",
            summary="Search, guided by a network that learns from the search. In a game it plays against itself.",
            params=search_params.ExpertIterationParams,
            needs="a game, or problems to prove",
            fits=lambda env: env.spaces.are_documents,
            steps=300_000,
            episodes_between_checks=30,
            policy_kind="game",
        ),
        Algorithm(
            name="mcts",
            summary="Tree search with random rollouts. It learns nothing, and searches anew for each action.",
            params=search_params.MCTSParams,
            needs="a game, or a known model such as a stored MDP",
            fits=lambda env: (env.spaces.are_documents and not is_proving(env.spaces)) or env.model is not None,
            steps=1,
            episodes_between_checks=None,
            policy_kind="planner",
        ),
    ]
}


def by_preference(env: Description) -> list[Algorithm]:
    """The algorithms that fit, with the one that reaches a good policy soonest first."""
    fitting = [algorithm for algorithm in ALGORITHMS.values() if algorithm.fits(env)]
    if env.model is None and env.pace == "quick" and isinstance(env.spaces.observation, Discrete):
        # One label often stands for several states. The best policy may then be stochastic, which no Q-learner's is.
        # A slow simulator cannot afford the steps that this takes.
        fitting.sort(key=lambda algorithm: algorithm.name != "ppo")
    return fitting
