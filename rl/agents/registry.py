"""Builds the agent that a plan names."""

import torch

from rl.agents.actor_critic import ActorCritic
from rl.agents.base import Agent
from rl.agents.dagger import DAgger
from rl.agents.dqn import DQN
from rl.agents.ppo import PPO
from rl.agents.reinforce import Reinforce
from rl.agents.sac import SAC
from rl.agents.value_iteration import ValueIteration
from rl.agents.vpg import VPG
from rl.catalog.plan import Plan
from rl.runtime.spaces import Spaces

AGENTS: dict[str, type[Agent]] = {
    "actor_critic": ActorCritic,
    "dagger": DAgger,
    "dqn": DQN,
    "ppo": PPO,
    "reinforce": Reinforce,
    "sac": SAC,
    "value_iteration": ValueIteration,
    "vpg": VPG,
}


def build_agent(plan: Plan, spaces: Spaces) -> Agent:
    torch.set_num_threads(plan.threads)
    torch.default_generator.manual_seed(plan.seed)  # For the first weights. All else comes from the agent's generator.
    return AGENTS[plan.algorithm](plan.typed_params(), spaces, plan)
