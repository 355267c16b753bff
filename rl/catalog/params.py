"""Each algorithm's parameters. These models are also the API's schema, so their docstrings face users."""

from typing import Annotated

from pydantic import Field

from rl.catalog import limits
from rl.catalog.strict import Strict

Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Steps = Annotated[int, Field(ge=0, le=limits.MAX_STEPS)]
Gamma = Annotated[
    float, Field(ge=0, le=1, description="Discount per step. Rewards about 1 / (1 - gamma) steps ahead still count.")
]
LearningRate = Annotated[float, Field(gt=0, le=10, description="Adam's step size.")]
BatchSize = Annotated[int, Field(ge=2, le=limits.MAX_BATCH_SIZE, description="Transitions in each gradient step.")]
EnvCopies = Annotated[
    int, Field(ge=1, le=limits.MAX_ENV_COPIES, description="Copies of the environment that gather experience.")
]
Layers = Annotated[
    list[Annotated[int, Field(ge=1, le=limits.MAX_LAYER_WIDTH)]], Field(max_length=limits.MAX_HIDDEN_LAYERS)
]
PolicyHidden = Annotated[Layers, Field(description="Widths of the policy network's hidden layers.")]
CriticHidden = Annotated[Layers, Field(description="Widths of the hidden layers of the network that learns V or Q.")]
NSteps = Annotated[int, Field(ge=1, le=16, description="Real rewards summed before the critic's estimate takes over.")]
Tau = Annotated[
    float, Field(gt=0, le=1, description="How far the target network moves towards the learned one at each update.")
]


class Params(Strict):
    """What every algorithm takes."""

    gamma: Gamma = 0.99
    learning_rate: LearningRate = 1e-3
    batch_size: BatchSize = 128
    env_copies: EnvCopies = 4
    critic_hidden: CriticHidden = [64, 64]

    def structure(self) -> dict[str, object]:
        """The parameters that shape networks, buffers or control flow. The others are just numbers in formulas."""
        counters = {"warmup_steps", "exploration_steps", "epochs"}
        return {name: value for name, value in self if not isinstance(value, float) and name not in counters}

    @property
    def stored_steps(self) -> int:
        """How many steps of experience the agent holds."""
        raise NotImplementedError

    @property
    def largest_batch(self) -> int:
        """The most observations that go through a network at once."""
        return self.batch_size


class PPOParams(Params):
    """Parameters of `ppo`."""

    learning_rate: LearningRate = 2e-3
    batch_size: BatchSize = 256
    env_copies: EnvCopies = 16
    policy_hidden: PolicyHidden = [64, 64]
    rollout_steps: Annotated[int, Field(ge=2, le=65_536)] = 128
    """Steps that each copy takes between two rounds of learning."""
    epochs: Annotated[int, Field(ge=1, le=1000)] = 10
    """Passes over each rollout."""
    gae_lambda: Fraction = 0.95
    """Trades bias (0: one-step advantages) against variance (1: Monte Carlo)."""
    clip_range: Positive = 0.2
    """How far an action's probability ratio may leave 1 before its gradient stops."""
    entropy_weight: Annotated[float, Field(ge=0, le=1e6)] = 0.01
    """Bonus for a policy that stays random."""
    max_gradient_norm: Positive = 0.5
    """Longer gradients are scaled down to this length."""

    @property
    def stored_steps(self) -> int:
        return self.rollout_steps * self.env_copies

    @property
    def largest_batch(self) -> int:
        return self.stored_steps


class ReplayParams(Params):
    """What every algorithm with a replay buffer takes."""

    buffer_size: Annotated[int, Field(ge=100, le=10**9)] = 500_000
    """Most recent steps kept for replay. The default shrinks for large observations, to stay within 512 MiB."""
    warmup_steps: Steps = 500
    """Steps gathered before learning starts."""
    updates_per_step: Annotated[float, Field(gt=0, le=100)] = 0.25
    """Gradient steps for each environment step."""
    n_steps: NSteps = 3
    tau: Tau = 0.02

    @property
    def stored_steps(self) -> int:
        return max(self.buffer_size, 2 * self.n_steps * self.env_copies)


class DQNParams(ReplayParams):
    """Parameters of `dqn`.

    With `target_network`, `double_q` and `dueling` off and `n_steps` at 1, it is the algorithm of 2013.
    """

    learning_rate: LearningRate = 2e-3
    n_steps: NSteps = 5
    tau: Tau = 0.1
    target_network: bool = True
    """Bootstrap from a slowly moving copy of the network."""
    double_q: bool = True
    """Let the learned network choose the next action that the target network values."""
    dueling: bool = True
    """Learn Q as a state's value plus each action's advantage."""
    exploration_steps: Steps = 5000
    """Steps over which the share of random actions falls from 1 to `final_epsilon`."""
    final_epsilon: Fraction = 0.1
    """Share of random actions after `exploration_steps`."""


class SACParams(ReplayParams):
    """Parameters of `sac`."""

    learning_rate: LearningRate = 3e-3
    policy_hidden: PolicyHidden = [64, 64]
    updates_per_step: Annotated[float, Field(gt=0, le=100)] = 0.5
    """Gradient steps for each environment step."""
    initial_temperature: Positive = 0.01
    """The entropy bonus's first weight, relative to normalised rewards. It is then learned."""
    target_entropy: Annotated[float, Field(ge=-100, le=100)] = -1.0
    """The entropy, per action dimension, that the temperature steers towards."""
