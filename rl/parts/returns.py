"""Returns and advantages over a rollout."""

import numpy as np

from rl.runtime.spaces import Array


def generalised_advantages(
    *, rewards: Array, values: Array, terminated: Array, acted: Array, gamma: float, gae_lambda: float
) -> Array:
    """GAE (Schulman et al. 2016): the sum over k of (gamma lambda)^k delta_(t+k), within one episode.

    `values` is [time + 1, copies]; the rest, and the result, are [time, copies]. A final observation's
    slot is not `acted`: its advantage is zero, which ends the sum, and a truncated episode bootstraps from it.
    """
    deltas = rewards + gamma * ~terminated * values[1:] - values[:-1]
    advantages = np.zeros_like(values)
    for time in reversed(range(len(rewards))):
        advantages[time] = acted[time] * (deltas[time] + gamma * gae_lambda * advantages[time + 1])
    return advantages[:-1]
