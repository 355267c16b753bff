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
    advantages, carried = (acted * deltas).astype(values.dtype), acted * (gamma * gae_lambda)
    # Each pass doubles the number of terms that every sum has.
    for reach in 2 ** np.arange(len(rewards).bit_length()):
        advantages[:-reach] += carried[:-reach] * advantages[reach:]
        carried[:-reach] *= carried[reach:]
    return advantages
