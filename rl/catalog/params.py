"""Each algorithm's parameters. These models are also the API's schema, so their docstrings face users."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from rl.catalog import limits
from rl.catalog.strict import Strict, whole
from rl.runtime.spaces import Discrete, Spaces

ROWS_PER_ITERATION = 64

Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Steps = Annotated[int, Field(ge=0, le=limits.MAX_STEPS)]
Gamma = Annotated[
    Fraction, Field(description="Discount per step. Rewards about 1 / (1 - gamma) steps ahead still count.")
]
LearningRate = Annotated[float, Field(gt=0, le=10, description="Adam's step size.")]
BatchSize = Annotated[int, Field(ge=2, le=limits.MAX_BATCH_SIZE, description="Transitions in each gradient step.")]
EnvCopies = Annotated[
    int, Field(ge=1, le=limits.MAX_ENV_COPIES, description="Copies of the environment that gather experience.")
]
Layers = Annotated[
    list[Annotated[int, Field(ge=1, le=limits.MAX_LAYER_WIDTH), BeforeValidator(whole)]],
    Field(max_length=limits.MAX_HIDDEN_LAYERS),
]
PolicyHidden = Annotated[Layers, Field(description="Widths of the policy network's hidden layers.")]
CriticHidden = Annotated[Layers, Field(description="Widths of the hidden layers of the network that learns V or Q.")]
EntropyWeight = Annotated[float, Field(ge=0, le=1e6, description="Bonus for a policy that stays random.")]
UpdatesPerStep = Annotated[float, Field(gt=0, le=100, description="Gradient steps for each environment step.")]
NSteps = Annotated[int, Field(ge=1, le=16, description="Real rewards summed before the critic's estimate takes over.")]
Averaging = Annotated[
    Fraction, Field(description="The policy's weights are averaged over this share of the training so far.")
]
Correlation = Annotated[float, Field(ge=0, lt=1)]
Tau = Annotated[
    float, Field(gt=0, le=1, description="How far the target network moves towards the learned one at each update.")
]


class Params(Strict):
    def structure(self) -> dict[str, object]:
        """The parameters that shape networks, buffers or control flow. The others are just numbers in formulas."""
        counters = {"warmup_steps", "exploration_steps", "expert_steps", "gamma_steps", "fresh_noise_steps"}
        counters |= {"epochs", "policy_delay", "policy_updates"}
        return {name: value for name, value in self if not isinstance(value, float) and name not in counters}

    @classmethod
    def defaults_for(cls, spaces: Spaces, episode_steps: int) -> dict[str, Any]:
        """The defaults that depend on what the environment is like."""
        return cls.for_images(episode_steps) if spaces.has_images else {}

    @classmethod
    def for_images(cls, episode_steps: int) -> dict[str, Any]:
        """The defaults that differ when a network has convolutions, which cost far more than a step does."""
        return {}


class ValueIterationParams(Params):
    """Parameters of `value_iteration`."""

    gamma: Gamma = 0.99
    tolerance: Positive = 1e-7
    """Stop once no state's value can be further than this from the optimal one."""
    evaluate_policies: bool = True
    """Between sweeps, move V towards the value of its greedy policy. Far fewer sweeps then reach the same bound."""


class LearnerParams(Params):
    """What every algorithm takes that learns networks from experience."""

    learning_rate: LearningRate
    env_copies: EnvCopies

    def stored_rows(self, episode_steps: int) -> int:
        """How many steps of each copy the agent holds."""
        raise NotImplementedError

    def largest_batch(self, episode_steps: int) -> int:
        """The most observations that go through a network at once."""
        return self.stored_rows(episode_steps) * self.env_copies

    def typical_gamma(self) -> float:
        """The discount by which the size of values is judged."""
        return getattr(self, "gamma", 0.0)


class OnPolicyParams(LearnerParams):
    learning_rate: LearningRate = 2e-3
    env_copies: EnvCopies = 16
    gamma: Gamma = 0.99
    policy_hidden: PolicyHidden = [64, 64]


class EpisodicParams(OnPolicyParams):
    learning_rate: LearningRate = 5e-3
    env_copies: Annotated[EnvCopies, Field(description="Episodes behind each gradient step, one in each copy.")] = 16

    def stored_rows(self, episode_steps: int) -> int:
        return episode_steps + 1


class ReinforceParams(EpisodicParams):
    """Parameters of `reinforce`.

    With `reward_to_go` and `baseline` off and `gamma` at 1 it is the plain estimator. Each of them cuts its variance.
    """

    reward_to_go: bool = True
    """Credit an action with the rewards that follow it, and not with its whole episode's return."""
    baseline: bool = True
    """Subtract a moving average of earlier episodes' returns."""
    baseline_rate: Annotated[float, Field(gt=0, le=1)] = 0.5
    """How far the baseline moves towards each new batch of episodes."""


class VPGParams(EpisodicParams):
    """Parameters of `vpg`."""

    critic_hidden: CriticHidden = [64, 64]
    epochs: Annotated[int, Field(ge=1, le=1000)] = 5
    """Gradient steps that refit the baseline to each batch of episodes."""


class ActorCriticParams(OnPolicyParams):
    """Parameters of `actor_critic`."""

    learning_rate: LearningRate = 1e-3
    critic_hidden: CriticHidden = [64, 64]
    n_steps: Annotated[NSteps, Field(description="Steps of each copy between updates, and the longest backup.")] = 8
    entropy_weight: EntropyWeight = 0.01

    def stored_rows(self, episode_steps: int) -> int:
        return ROWS_PER_ITERATION


class PPOParams(OnPolicyParams):
    """Parameters of `ppo`."""

    critic_hidden: CriticHidden = [64, 64]
    batch_size: BatchSize = 256
    rollout_steps: Annotated[int, Field(ge=2, le=65_536)] = 128
    """Steps that each copy takes between two rounds of learning."""
    epochs: Annotated[int, Field(ge=1, le=1000)] = 10
    """Passes over each rollout."""
    gae_lambda: Fraction = 0.95
    """Trades bias (0: one-step advantages) against variance (1: Monte Carlo)."""
    clip_range: Positive = 0.2
    """How far an action's probability ratio may leave 1 before its gradient stops."""
    entropy_weight: EntropyWeight = 0.01
    max_gradient_norm: Positive = 0.5
    """Longer gradients are scaled down to this length."""
    averaging: Averaging = 0.0

    def stored_rows(self, episode_steps: int) -> int:
        return self.rollout_steps

    @classmethod
    def defaults_for(cls, spaces: Spaces, episode_steps: int) -> dict[str, Any]:
        # Where states share a label the best policy may be stochastic, and the latest probabilities jitter around it.
        is_labelled = isinstance(spaces.observation, Discrete)
        return {"averaging": 0.25} if is_labelled else super().defaults_for(spaces, episode_steps)

    @classmethod
    def for_images(cls, episode_steps: int) -> dict[str, Any]:
        return {"learning_rate": 5e-4, "env_copies": 8, "rollout_steps": 64, "epochs": 4, "batch_size": 128}


class ReplayParams(LearnerParams):
    """What every algorithm with a replay buffer takes."""

    learning_rate: LearningRate = 2e-3
    env_copies: EnvCopies = 4
    batch_size: BatchSize = 128
    buffer_size: Annotated[int, Field(ge=100, le=10**9)] = 500_000
    """Most recent steps kept for replay. The default shrinks for large observations, to stay within 512 MiB."""
    warmup_steps: Steps = 500
    """Steps gathered before learning starts."""
    updates_per_step: UpdatesPerStep = 0.25

    def stored_rows(self, episode_steps: int) -> int:
        return max(self.buffer_size // self.env_copies, ROWS_PER_ITERATION)

    def largest_batch(self, episode_steps: int) -> int:
        return max(self.batch_size, ROWS_PER_ITERATION * self.env_copies)

    def with_updates(self, per_step: float) -> dict[str, Any]:
        """The defaults that differ when steps are so dear that more should be learned from each."""
        return {"updates_per_step": max(self.updates_per_step, per_step)}

    @classmethod
    def for_images(cls, episode_steps: int) -> dict[str, Any]:
        return {"learning_rate": 5e-4, "batch_size": 32, "updates_per_step": 0.125}


class DQNParams(ReplayParams):
    """Parameters of `dqn`.

    With `target_network`, `double_q` and `dueling` off, `n_steps` at 1, and `averaging` and `roaming` at 0, it is the
    algorithm of 2013.
    """

    learning_rate: LearningRate = 4e-3
    updates_per_step: UpdatesPerStep = 0.125
    gamma: Gamma = 0.995
    critic_hidden: CriticHidden = [64, 64]
    n_steps: NSteps = 5
    target_network: bool = True
    """Bootstrap from a slowly moving copy of the network."""
    tau: Tau = 0.3
    double_q: bool = True
    """Let the learned network choose the next action that the target network values."""
    dueling: bool = True
    """Learn Q as a state's value plus each action's advantage."""
    exploration_steps: Steps = 5000
    """Steps over which the share of random actions falls from 1 to `final_epsilon`."""
    final_epsilon: Fraction = 0.1
    """Share of random actions after `exploration_steps`."""
    averaging: Averaging = 0.0625
    roaming: Correlation = 0.9
    """While all recent episodes score alike, random actions are held: in the last copy, with this chance."""

    def with_updates(self, per_step: float) -> dict[str, Any]:
        return super().with_updates(per_step) | {"learning_rate": 2e-3, "tau": 0.1}

    @classmethod
    def for_images(cls, episode_steps: int) -> dict[str, Any]:
        exploring = {"exploration_steps": min(max(10 * episode_steps, 5000), 50_000), "final_epsilon": 0.03}
        learning = {"gamma": 0.99, "tau": 0.01, "critic_hidden": [128], "averaging": 0.0, "roaming": 0.0}
        return super().for_images(episode_steps) | exploring | learning


class DAggerParams(ReplayParams):
    """Parameters of `dagger`."""

    expert: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """The id of the policy to imitate. By default, the environment's `info["expert_action"]`."""
    expert_steps: Steps = 500
    """Steps for which the expert drives, before the learner takes over. If it never does, this is plain cloning."""
    policy_hidden: PolicyHidden = [64, 64]

    def structure(self) -> dict[str, object]:
        return {name: value for name, value in super().structure().items() if name != "expert"}
