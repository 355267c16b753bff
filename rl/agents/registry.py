"""Builds the agent that a plan names."""

import torch

from rl.agents.base import Agent
from rl.agents.dqn import DQN
from rl.agents.ppo import PPO
from rl.agents.sac import SAC
from rl.catalog.plan import Plan
from rl.runtime.spaces import Spaces

AGENTS: dict[str, type[Agent]] = {"dqn": DQN, "ppo": PPO, "sac": SAC}


def build_agent(plan: Plan, spaces: Spaces) -> Agent:
    torch.set_num_threads(plan.threads)
    torch.default_generator.manual_seed(plan.seed)  # For the first weights. All else comes from the agent's generator.
    agent = AGENTS[plan.algorithm](plan.typed_params(), spaces, plan.seed)
    agent.architecture = plan.architecture(spaces)
    return agent
