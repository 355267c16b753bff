"""Builds the agent that a plan names."""

from collections.abc import Callable
from typing import Any

import torch

from rl.agents.ac_er import ACER
from rl.agents.actor_critic import ActorCritic
from rl.agents.base import Agent
from rl.agents.dagger import DAgger
from rl.agents.dpg import DPG
from rl.agents.dqn import DQN
from rl.agents.dvg import DVG
from rl.agents.mcts import MCTS
from rl.agents.ppo import PPO
from rl.agents.proving import Proving
from rl.agents.reinforce import Reinforce
from rl.agents.sac import SAC
from rl.agents.svg0 import SVG0
from rl.agents.svg1 import SVG1
from rl.agents.svg_inf import SVGInf
from rl.agents.td3 import TD3
from rl.agents.value_iteration import ValueIteration
from rl.agents.vpg import VPG
from rl.catalog.plan import Plan
from rl.logic.env import is_proving
from rl.runtime.spaces import Spaces


def _expert_iteration(params: Any, spaces: Spaces, plan: Plan) -> Agent:
    if is_proving(spaces):
        return Proving(params, spaces, plan)
    from rl.agents.self_play import SelfPlay  # noqa: PLC0415 (an extra)

    return SelfPlay(params, spaces, plan)


AGENTS: dict[str, Callable[[Any, Spaces, Plan], Agent]] = {
    "ac_er": ACER,
    "actor_critic": ActorCritic,
    "dagger": DAgger,
    "dpg": DPG,
    "dqn": DQN,
    "dvg": DVG,
    "expert_iteration": _expert_iteration,
    "mcts": MCTS,
    "ppo": PPO,
    "reinforce": Reinforce,
    "sac": SAC,
    "svg0": SVG0,
    "svg1": SVG1,
    "svg_inf": SVGInf,
    "td3": TD3,
    "value_iteration": ValueIteration,
    "vpg": VPG,
}


def build_agent(plan: Plan, spaces: Spaces) -> Agent:
    torch.set_num_threads(plan.threads)
    torch.default_generator.manual_seed(plan.seed)  # For the first weights. All else comes from the agent's generator.
    return AGENTS[plan.algorithm](plan.typed_params(), spaces, plan)
