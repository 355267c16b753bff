"""The "vanilla" policy gradient: REINFORCE with a baseline that depends on the state.

    repeat:
        play some whole episodes with pi
        at each step, take the return R_t = sum over k >= t of gamma^(k-t) r_k, and the advantage A_t = R_t - b(s_t)
        refit the baseline, by descending (b(s_t) - R_t)^2
        ascend the mean over episodes of  sum_t A_t grad log pi(a_t | s_t)

An episode that a time limit cuts off is completed with the baseline of its last state.
"""

from torch import Tensor

from rl.agents.base import Outputs
from rl.agents.on_policy import PolicyAndValueLearner
from rl.catalog.params import VPGParams


class VPG(PolicyAndValueLearner):
    params: VPGParams

    def iterate(self) -> Outputs:
        actor_loss, entropy, critic_loss = self.estimate()
        self.actor_optimiser.minimise(actor_loss, self.params.learning_rate)
        return {"actor_loss": actor_loss, "critic_loss": critic_loss, "entropy": entropy}

    def estimate(self) -> tuple[Tensor, Tensor, Tensor]:
        """Play and refit. Returns the loss whose gradient estimates the policy gradient, the entropy, and the fit."""
        rows = self.play_episodes(self.act)
        slots = self.experience.completed(rows)
        # Taken before the refit: a baseline that had seen these episodes would bias their gradient.
        advantages, returns = self.advantages_and_returns(rows, gae_lambda=1)

        acted = self.experience.take("acted", slots)
        inputs = self.experience.inputs(slots[acted.cpu()])
        for _ in range(self.params.epochs):
            self.pulse()
            critic_loss = (self.v(inputs) - returns[acted]).square().mean()
            self.critic_optimiser.minimise(critic_loss, self.params.learning_rate)

        return *self.episodes_gradient_loss(slots, advantages), critic_loss
