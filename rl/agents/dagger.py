"""DAgger (Ross, Gordon and Bagnell 2011, "A Reduction of Imitation Learning ... to No-Regret Online Learning").

    repeat:
        run the expert at first, and the learner from then on
        ask the expert what to do in each state that was visited, and add the answers to the data
        fit the learner to all the data

So the learner is taught how to recover from its own mistakes, which cloning an expert's runs never shows.
Gathering and fitting alternate step by step. Choices are fitted by cross-entropy, and Box actions by squared error.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from rl.agents.base import Outputs
from rl.agents.learner import Learner
from rl.catalog.params import DAggerParams
from rl.catalog.plan import Plan
from rl.envs.copies import Copies
from rl.parts.actor import Actor
from rl.parts.distributions import Categorical, CategoricalHead, PointHead
from rl.parts.experience import mean_over
from rl.parts.native import Noise, Step
from rl.parts.optimiser import Adam
from rl.runtime.actions import ActionMapping
from rl.runtime.spaces import Box, Spaces
from rl.task import Task


class DAgger(Learner):
    params: DAggerParams

    def __init__(self, params: DAggerParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        action = spaces.action
        head = PointHead(action) if isinstance(action, Box) else CategoricalHead(action, spaces.masked)
        self.actor = Actor(spaces, params.policy_hidden, head)
        self.optimiser = Adam(self.actor)
        self.experience.add_column("label", like="action")
        self._mapping = ActionMapping(action)
        self.act = Step(self._act)
        self.update = Step(self._update, Noise("uniform", params.batch_size))

    def connect(self, task: Task, copies: Callable[[int], Copies], device: torch.device) -> None:
        super().connect(task, copies, device)
        self._expert = task.expert

    def iterate(self) -> Outputs:
        expert_drives = bool(self.steps < self.params.expert_steps)

        def label_and_act() -> Outputs:
            label = self._ask_expert()
            return {"label": label, "action": label if expert_drives else self.act()["action"]}

        return self.act_and_replay(label_and_act, self.update)

    def serve(self, inputs: list[Tensor]) -> Outputs:
        pi = self.actor(self.encoder(inputs), inputs)
        return {"action": pi.mode(), **self.actor.head.describe(pi)}

    def _ask_expert(self) -> Tensor:
        copies, expert = self.collector.copies, self._expert
        if expert:
            actions = expert.act(copies.inputs, None if expert.manifest.deterministic else self.random)["action"]
        else:
            actions = copies.expert_actions()
        return torch.from_numpy(self._mapping.invert(actions))

    @torch.no_grad()
    def _act(self) -> Outputs:
        return {"action": self.serve(self.awaiting_actions())["action"]}

    def _update(self, picks: Tensor) -> Outputs:
        slots = self.experience.pick(picks)
        inputs, label = self.experience.inputs(slots), self.experience.take("label", slots)
        pi = self.actor(self.encoder(inputs), inputs)
        errors = -pi.log_probability(label) if isinstance(pi, Categorical) else pi.squared_error(label)
        loss = mean_over(self.experience.take("acted", slots), errors)
        self.optimiser.minimise(loss, self.params.learning_rate)
        return {"actor_loss": loss}
