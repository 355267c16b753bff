"""A learned model of one step, and the noise inference that makes it retrace real ones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from rl.parts.distributions import Gaussian
from rl.parts.encoder import CLIP
from rl.parts.experience import Batch, mean_over
from rl.parts.networks import mlp
from rl.parts.optimiser import Adam
from rl.runtime.spaces import Spaces


class Outcome(NamedTuple):
    next_state: Tensor
    reward: Tensor
    survival: Tensor
    """The chance that the episode does not terminate here."""


Model = Callable[[Tensor, Tensor], Outcome]


class Dynamics(nn.Module):
    """An encoded state, and an action before squashing -> the expected Outcome.

    Environments give no derivative of their reward or of their end, so both are learned beside the change of state.
    The units are smooth, since it is the model's Jacobians that are used.
    """

    scale: Tensor
    """The typical size of each feature's change, and then of the reward. The network counts in these."""

    def __init__(self, spaces: Spaces, hidden: Sequence[int]) -> None:
        super().__init__()
        features = spaces.features
        self.network = mlp(features + spaces.action.size, hidden, features + 2, activation=nn.SiLU, output_scale=0.1)
        self.scale = nn.Buffer(torch.ones(features + 1))
        self.optimiser = Adam(self.network)

    def forward(self, state: Tensor, action: Tensor) -> Outcome:
        scaled, log_odds = self._predict(state, action)
        amounts = scaled * self.scale
        return Outcome((state + amounts[:, :-1]).clamp(-CLIP, CLIP), amounts[:, -1], log_odds.sigmoid())

    def fit(self, batch: Batch, rate: Tensor | float) -> dict[str, Tensor]:
        """One gradient step on undiscounted single steps. Returns what is worth logging."""
        amounts = torch.cat([batch.next_state - batch.state, batch.reward[:, None]], dim=1)
        # An average of the first batches, and later a moving one, since the encoder's units drift.
        share = (1 / (self.optimiser.steps + 1)).clamp(min=0.005)
        self.scale.copy_(self.scale.square().lerp(amounts.square().mean(0) + 1e-6, share).sqrt())
        scaled, log_odds = self._predict(batch.state, batch.action)
        errors = (scaled - amounts / self.scale).square()
        surprise = nn.functional.binary_cross_entropy_with_logits(log_odds, batch.discount, reduction="none")
        loss = mean_over(batch.acted, errors[:, :-1].mean(1) + errors[:, -1] + surprise)
        self.optimiser.minimise(loss, rate)
        return {"model_loss": loss}

    def _predict(self, state: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.network(torch.cat([state, action.tanh()], dim=1))
        return outputs[:, :-1], outputs[:, -1]


def inferred_action(pi: Gaussian, real: Tensor) -> Tensor:
    """mu + sigma eta, for the eta that gives the real action: its value is that action, and its gradient pi's."""
    return pi.sample(((real - pi.mean) * (-pi.log_std).exp()).detach())


def inferred_outcome(model: Model, real: Batch, action: Tensor | None = None) -> Outcome:
    """f(s, a) + xi, for the xi that gives the real outcome: its value is that outcome, and its gradient the model's.

    Given another `action`, it is what that one would have led to under the same xi.
    """
    predicted = model(real.state, real.action)
    happened = Outcome(real.next_state, real.reward, real.discount)
    xi = [(fact - guess).detach() for fact, guess in zip(happened, predicted, strict=True)]
    if action is not None:
        predicted = model(real.state, action)
    return Outcome(*(guess + noise for guess, noise in zip(predicted, xi, strict=True)))
