"""Training in the test's own process."""

from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch

from rl import checkpoint
from rl.agents.registry import build_agent
from rl.catalog.plan import make_plan
from rl.catalog.spec import Spec
from rl.envs.copies import Copies
from rl.envs.description import describe
from rl.envs.source import EnvSource
from rl.events import Checkpoint, NewBest, Resume
from rl.runtime.adapter import adapter_for
from rl.runtime.policy import load_policy
from rl.task import Task
from rl.training import Host, train

# Each algorithm, with an action space of `tests.envs` that suits it. A new one must be added, or a test fails.
CONTRACT = {
    "ac_er": "box64",
    "actor_critic": "discrete",
    "dagger": "discrete",
    "dpg": "box64",
    "dqn": "discrete",
    "dvg": "box64",
    "mcts": "discrete",
    "ppo": "discrete",
    "reinforce": "discrete",
    "sac": "box64",
    "svg0": "box64",
    "svg1": "box64",
    "svg_inf": "box64",
    "td3": "box64",
    "value_iteration": "discrete",
    "vpg": "discrete",
}


class Setup:
    def __init__(self, stored=None, expert=None, initial=None, **spec):
        spec = Spec.model_validate({"engine": "eager"} | spec)
        source = EnvSource(spec.env, spec.env_params, stored=stored)
        self.plan = make_plan(spec, describe(source))
        self.task = Task.open(source, self.plan, expert, initial)
        self.spaces, self.make_env = self.task.spaces, self.task.make_env

    def agent(self):
        return self.connect(build_agent(self.plan, self.spaces))

    def connect(self, agent):
        device = torch.device(self.plan.device)
        agent.connect(self.task, lambda count: Copies(self.make_env, self.spaces, count), device)
        return agent

    def trained_agent(self, iterations):
        agent = self.agent()
        for _ in range(iterations):
            agent.iterate()
        return agent

    def events(self, resume=None, **host):
        return train(self.plan, self.task, resume or Resume(), Host(**host))

    def run(self, resume=None, **host):
        return Run(list(self.events(resume, **host)))


@dataclass
class Run:
    events: list

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def last(self, kind):
        return self.all(kind)[-1]

    @property
    def result(self):
        return self.events[-1]

    @property
    def policy(self):
        return load_policy(self.last(NewBest).files)

    @property
    def tensors(self):
        return safetensors.torch.load(self.last(Checkpoint).files[checkpoint.TENSORS_FILE])


def act(policy, observations, masks=None, seed=None):
    inputs = adapter_for(policy).read(observations, masks, batched=True)
    return policy.act(inputs, None if seed is None else np.random.default_rng(seed), details=True)


def are_equal(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)
