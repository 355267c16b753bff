"""Training in the test's own process."""

import functools
from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch

from rl import checkpoint
from rl.agents.registry import build_agent
from rl.catalog.plan import make_plan
from rl.catalog.spec import Spec
from rl.envs import registry
from rl.envs.copies import Copies
from rl.envs.description import describe
from rl.events import Checkpoint, NewBest, Resume
from rl.parts.collector import Collector
from rl.runtime.observations import ObservationReader
from rl.runtime.policy import Policy
from rl.training import Host, train

# Each algorithm, with an action space of `tests.envs` that suits it. A new one must be added, or a test fails.
CONTRACT = {"dqn": "discrete", "ppo": "discrete", "sac": "box64"}


class Setup:
    def __init__(self, **spec):
        spec = Spec.model_validate({"engine": "eager"} | spec)
        description = describe(spec.env, spec.env_params)
        self.spaces = description.spaces
        self.plan = make_plan(spec, self.spaces, description.max_episode_steps)
        env_spec = registry.find(spec.env, [])
        self.make_env = functools.partial(registry.make, env_spec, spec.env_params, self.plan.max_episode_steps)

    def agent(self):
        return build_agent(self.plan, self.spaces)

    def collector(self, agent):
        copies = Copies(self.make_env, self.spaces, agent.experience.copies)
        return Collector(copies, self.spaces, agent.experience, agent.random)

    def trained_agent(self, iterations):
        agent = self.agent()
        collector = self.collector(agent)
        for _ in range(iterations):
            agent.iterate(collector)
        return agent

    def events(self, resume=None, **host):
        return train(self.plan, self.spaces, self.make_env, resume or Resume(), Host(**host))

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
        return Policy.from_files(self.last(NewBest).files)

    @property
    def tensors(self):
        return safetensors.torch.load(self.last(Checkpoint).files[checkpoint.TENSORS_FILE])


def act(policy, observations, masks=None, seed=None):
    inputs = ObservationReader(policy.manifest.spaces).read(observations, masks, batched=True)
    return policy.act(inputs, None if seed is None else np.random.default_rng(seed))


def are_equal(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)
