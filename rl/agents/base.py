"""What every agent is: parameters, state, and `iterate`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rl.catalog.params import Params
from rl.catalog.plan import Plan
from rl.envs.copies import Copies
from rl.runtime.policy import Policy
from rl.runtime.spaces import Spaces
from rl.task import Task

Outputs = dict[str, Tensor]


class TraceableParams(nn.Module):
    """The parameters, with each number that is not structural as a tensor.

    A Python number would be baked into a compiled step. As tensors they are its inputs, so jobs that
    differ only in them share one compiled step, and no step can hold a stale value.
    """

    def __init__(self, params: Params) -> None:
        super().__init__()
        structure = params.structure()
        for name, value in params:
            is_input = name not in structure and isinstance(value, int | float)
            setattr(self, name, nn.Buffer(torch.tensor(value), persistent=False) if is_input else value)


class Agent(nn.Module):
    """All of an agent's state is in its tensors and in `random`, so saving and restoring it is generic.

    It is built without its environment, so that another process can build it too, and compile its steps.
    """

    params: Any
    steps: Tensor
    only_improves = False
    """Whether each policy is known to be at least as good as the one before, whatever a few episodes say."""

    def __init__(self, params: Any, spaces: Spaces, plan: Plan) -> None:
        super().__init__()
        self.params = TraceableParams(params)
        self.spaces, self.architecture = spaces, plan.architecture(spaces)
        self.random = np.random.default_rng(plan.seed)
        self.device = torch.device("cpu")
        self.pulse: Callable[[], None] = lambda: None
        self.steps = nn.Buffer(torch.zeros((), dtype=torch.int64))

    def connect(self, task: Task, copies: Callable[[int], Copies], device: torch.device) -> None:
        """Get ready to iterate. `copies` gives that many copies of the environment."""
        raise NotImplementedError

    def iterate(self) -> Outputs:
        """One short pass of the algorithm's outer loop. Returns the scalars worth logging."""
        raise NotImplementedError

    def snapshot(self) -> Policy:
        """The policy as it is now."""
        raise NotImplementedError

    @property
    def is_finished(self) -> bool:
        """Whether more iterations would change nothing."""
        return False

    @property
    def recent_episodes(self) -> Sequence[tuple[float, int]]:
        """The returns and lengths of its latest training episodes."""
        return ()
