"""The parameters of the value gradients and their kin: the algorithms that need Box actions."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from rl.catalog import limits
from rl.catalog.params import (
    Averaging,
    BatchSize,
    Correlation,
    CriticHidden,
    EntropyWeight,
    EnvCopies,
    Fraction,
    Gamma,
    Layers,
    LearningRate,
    NSteps,
    PolicyHidden,
    Positive,
    ReplayParams,
    Steps,
    Tau,
    UpdatesPerStep,
)
from rl.runtime.spaces import Spaces

# A task with more features and action elements than this gets wider networks, which learn more slowly.
SMALL_TASK = 8
_USUAL_GAMMA = 0.99
_DOUBLING_STEPS = 150_000
_LONGEST_HORIZON = 500

ModelHidden = Annotated[Layers, Field(description="Widths of the hidden layers of the learned model.")]
ModelLearningRate = Annotated[LearningRate, Field(description="Adam's step size for the model.")]
PolicyLearningRate = Annotated[LearningRate, Field(description="Adam's step size for the policy.")]
Replay = Annotated[bool, Field(description="Improve the policy on all stored steps, and not only on the latest batch.")]
TwinCritics = Annotated[bool, Field(description="Learn two critics, and lean towards the lower.")]
Pessimism = Annotated[Fraction, Field(description="How far twin critics' answer is from their mean towards the lower.")]
PolicyDelay = Annotated[int, Field(ge=1, le=100, description="Gradient steps of the critic for each of the policy.")]
HasEntropyBonus = Annotated[bool, Field(description="Reward the policy for staying random.")]
Temperature = Annotated[
    Positive, Field(description="The entropy bonus's first weight, relative to normalised rewards. It is then learned.")
]
TargetEntropy = Annotated[
    float, Field(ge=-100, le=100, description="The entropy, per action dimension, that the temperature steers towards.")
]
ExplorationNoise = Annotated[
    Fraction, Field(description="Standard deviation of the noise on training's actions, in halves of their range.")
]
TargetNoise = Annotated[
    Fraction, Field(description="Standard deviation of the noise that smooths Q's targets, in halves of the range.")
]
SaturationPenalty = Annotated[
    Fraction, Field(description="Cost of an action's square before squashing. Far out, tanh passes no gradient.")
]
Roaming = Annotated[
    Correlation, Field(description="The last copy's `noise_correlation` during the warm-up. The others lie in between.")
]
MaxWeight = Annotated[Positive, Field(description="Importance weights, pi_now / pi_then, are cut off here.")]


def risen_gamma(initial_gamma: Any, doublings: Any) -> Any:
    """The discount whose horizon is that of `initial_gamma`, doubled so many times. For floats or tensors."""
    return 1 - (1 - initial_gamma) * 0.5**doublings


class ContinuousParams(ReplayParams):
    learning_rate: LearningRate = 3e-3
    updates_per_step: UpdatesPerStep = 0.5
    gamma: Gamma = _USUAL_GAMMA
    policy_hidden: PolicyHidden = [64, 64]

    for_large_tasks: ClassVar[dict[str, Any]] = {}

    @classmethod
    def defaults_for(cls, spaces: Spaces, episode_steps: int) -> dict[str, Any]:
        if spaces.has_images or spaces.features + spaces.action.size <= SMALL_TASK:
            return super().defaults_for(spaces, episode_steps)
        return dict(cls.for_large_tasks)


class CriticParams(ContinuousParams):
    critic_hidden: CriticHidden = [64, 64]
    initial_gamma: Fraction = 0.98
    """The discount starts here, if that is below `gamma`. A short horizon is learned much sooner."""
    gamma_steps: Steps = 0
    """Steps in which the horizon, 1 / (1 - discount), doubles on its way to `gamma`. With 0 it starts there."""

    def typical_gamma(self) -> float:
        return min(self.gamma, _USUAL_GAMMA) if self.gamma_steps else self.gamma


class ActionValueParams(CriticParams):
    n_steps: NSteps = 3
    tau: Tau = 0.02
    policy_delay: PolicyDelay = 1
    pessimism: Pessimism = 1.0
    averaging: Averaging = 0.0

    for_large_tasks = {
        "critic_hidden": [128, 128],
        "learning_rate": 1.5e-3,
        "updates_per_step": 0.25,
        "warmup_steps": 5000,
        "gamma_steps": _DOUBLING_STEPS,
    }


class StochasticParams(ActionValueParams):
    policy_delay: PolicyDelay = 2
    pessimism: Pessimism = 0.5
    initial_temperature: Temperature = 0.01
    target_entropy: TargetEntropy = -1.0
    noise_correlation: Correlation = 0.3
    """How much of one step's exploration noise lingers into the next."""
    fresh_noise_steps: Steps = 0
    """Steps before `noise_correlation` sets in."""
    roaming: Roaming = 0.0


class SACParams(StochasticParams):
    """Parameters of `sac`."""

    averaging: Averaging = 0.0625
    roaming: Roaming = 0.97

    # A body with many joints only topples if its first, wild noise lingers, and then learns to get by on its back.
    for_large_tasks = StochasticParams.for_large_tasks | {"roaming": 0.0, "fresh_noise_steps": 30_000}
    replay: ClassVar = True
    twin_critics: ClassVar = True
    entropy_bonus: ClassVar = True

    def with_growing_horizon(self, episode_steps: int) -> dict[str, Any]:
        """Nobody has said how far ahead matters, so a job that goes on looks ever further, up to half an episode."""
        gamma = 1 - 1 / min(episode_steps / 2, _LONGEST_HORIZON)
        first = self.initial_gamma if self.gamma_steps else self.gamma
        return {"gamma": gamma, "initial_gamma": first, "gamma_steps": _DOUBLING_STEPS} if gamma > self.gamma else {}


class SVG0Params(StochasticParams):
    """Parameters of `svg0`."""

    replay: Replay = True
    twin_critics: TwinCritics = False
    entropy_bonus: HasEntropyBonus = True


class DPGParams(ActionValueParams):
    """Parameters of `dpg`."""

    exploration_noise: ExplorationNoise = 0.2
    saturation_penalty: SaturationPenalty = 1e-4
    twin_critics: TwinCritics = False
    target_noise: TargetNoise = 0.0


class TD3Params(DPGParams):
    """Parameters of `td3`."""

    twin_critics: TwinCritics = True
    target_noise: TargetNoise = 0.2
    policy_delay: PolicyDelay = 2


class SVG1Params(CriticParams):
    """Parameters of `svg1`."""

    policy_learning_rate: PolicyLearningRate = 1e-3
    model_learning_rate: ModelLearningRate = 3e-3
    model_hidden: ModelHidden = [64, 64]
    tau: Tau = 0.05
    replay: Replay = True
    fresh_actions: bool = True
    """Ask the model how a stored step would have gone under the present policy, instead of weighting that step."""
    max_weight: MaxWeight = 5.0
    twin_critics: TwinCritics = False
    pessimism: Pessimism = 0.5
    entropy_bonus: HasEntropyBonus = True
    initial_temperature: Temperature = 0.01
    target_entropy: TargetEntropy = -1.0

    for_large_tasks = {
        "model_hidden": [128, 128],
        "updates_per_step": 0.25,
        "warmup_steps": 5000,
        "gamma_steps": _DOUBLING_STEPS,
    }


class TrajectoryParams(ContinuousParams):
    learning_rate: PolicyLearningRate = 3e-3
    updates_per_step: Annotated[UpdatesPerStep, Field(description="The model's gradient steps for each real step.")] = (
        0.1
    )
    gamma: Gamma = 0.98
    model_learning_rate: ModelLearningRate = 3e-3
    model_hidden: ModelHidden = [64, 64]
    max_gradient_norm: Positive = 1.0
    """Longer gradients of the policy are scaled down to this length."""
    max_state_gradient: Positive = 3.0
    """Likewise for v_s, at each step back. Where the dynamics are unstable it would grow without bound."""
    discount_later_steps: bool = False
    """Weigh step t's share of the gradient by gamma^t. That is exact, but learns little about late states."""


class SVGInfParams(TrajectoryParams):
    """Parameters of `svg_inf`."""

    env_copies: Annotated[EnvCopies, Field(description="Episodes behind each gradient step, one in each copy.")] = 4

    def stored_rows(self, episode_steps: int) -> int:
        return max(super().stored_rows(episode_steps), episode_steps + 1)

    def largest_batch(self, episode_steps: int) -> int:
        return max(self.batch_size, episode_steps * self.env_copies)


class DVGParams(TrajectoryParams):
    """Parameters of `dvg`."""

    exploration_noise: ExplorationNoise = 0.3
    saturation_penalty: SaturationPenalty = 1e-4
    horizon: Annotated[int, Field(ge=1, le=10_000)] = 40
    """Steps in each imagined trajectory."""
    trajectories: Annotated[int, Field(ge=1, le=limits.MAX_BATCH_SIZE)] = 32
    """Imagined trajectories behind each gradient step of the policy."""
    start_anywhere: bool = True
    """Imagine from any stored state, and not only from those that began an episode."""
    policy_updates: Annotated[int, Field(ge=1, le=1000)] = 4
    """Gradient steps of the policy for every 64 steps of each copy."""

    def largest_batch(self, episode_steps: int) -> int:
        return max(super().largest_batch(episode_steps), self.horizon * self.trajectories)


class ACERParams(ContinuousParams):
    """Parameters of `ac_er`."""

    policy_learning_rate: PolicyLearningRate = 3e-4
    updates_per_step: UpdatesPerStep = 0.125
    gamma: Gamma = 0.98
    batch_size: BatchSize = 64
    critic_hidden: CriticHidden = [64, 64]
    trace_lambda: Fraction = 0.9
    """The chance that a trace goes on for one more step."""
    longest_trace: Annotated[int, Field(ge=1, le=256)] = 16
    """Traces are cut off after this many steps."""
    max_weight: MaxWeight = 3.0
    entropy_weight: EntropyWeight = 0.003

    def largest_batch(self, episode_steps: int) -> int:
        return max(super().largest_batch(episode_steps), (self.longest_trace + 1) * self.batch_size)
