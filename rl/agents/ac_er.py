"""Actor-critic with experience replay (Wawrzynski 2009): the likelihood-ratio method that SVG was measured against.

    repeat:
        take a ~ pi(s), and store (s, a, r, s') with pi(a | s)
        from each step i of a replayed batch, with delta = r + gamma V(s') - V(s) and rho = pi_now / pi_then:
            D = sum over k < K of gamma^k delta_(i+k) min(b, rho_i ... rho_(i+k)),  where P(K > k) = lambda^k
            ascend D grad log pi(a_i | s_i), and D grad V(s_i)

K is not drawn: each term is weighed by its chance, up to `longest_trace`, for the same mean with less variance.
The policy's spread is learned, under an entropy bonus, and D is divided by its root mean square for the actor.
"""

import torch
from torch import Tensor

from rl.agents.base import Outputs
from rl.agents.on_policy import PolicyAndValueLearner
from rl.catalog.continuous_params import ACERParams
from rl.catalog.plan import Plan
from rl.parts.experience import mean_over
from rl.parts.native import Noise, Step
from rl.runtime.spaces import Spaces


class ACER(PolicyAndValueLearner):
    params: ACERParams

    def __init__(self, params: ACERParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        self.update = Step(self._update, Noise("uniform", params.batch_size))

    def iterate(self) -> Outputs:
        return self.act_and_replay(self.act, self.update)

    @torch.no_grad()
    def traces(self, slots: Tensor) -> Tensor:
        """D for each slot."""
        params, experience = self.params, self.experience
        k = torch.arange(params.longest_trace + 1)[:, None]
        path = experience.later(slots, k)
        steps = path[:-1]
        v = self.v(experience.inputs(path.flatten())).view(path.shape)
        reward = experience.take("reward", steps) / self.reward_unit.size
        delta = reward + params.gamma * ~experience.take("terminated", steps) * v[1:] - v[:-1]
        log_pi = self.pi(experience.inputs(steps.flatten())).log_probability(experience.take("action", steps.flatten()))
        rho = (log_pi.view(steps.shape) - experience.take("log_probability", steps)).cumsum(0).exp()
        terms = (
            (params.gamma * params.trace_lambda) ** k[:-1].to(self.device) * delta * rho.clamp(max=params.max_weight)
        )
        is_same_episode = (~experience.take("acted", steps)).cumsum(0) == 0
        return torch.where(is_same_episode, terms, 0.0).sum(0)

    def _update(self, picks: Tensor) -> Outputs:
        params, slots = self.params, self.experience.pick(picks)
        batch, d = self.experience.transitions(slots, params.gamma, 1), self.traces(slots)
        critic_loss = mean_over(batch.acted, d.square())
        self.critic_optimiser.minimise(-mean_over(batch.acted, d * self.v(batch.inputs)), params.learning_rate)

        pi = self.pi(batch.inputs)
        actor_loss = -mean_over(batch.acted, d / (critic_loss.sqrt() + 1e-8) * pi.log_probability(batch.action))
        entropy = mean_over(batch.acted, pi.entropy())
        self.actor_optimiser.minimise(actor_loss - params.entropy_weight * entropy, params.policy_learning_rate)
        return {"actor_loss": actor_loss, "critic_loss": critic_loss, "entropy": entropy}
