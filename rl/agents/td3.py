"""TD3 (Fujimoto et al. 2018, "Addressing Function Approximation Error in Actor-Critic Methods").

    repeat:
        take a = pi(s) + noise, and store (s, a, r, s')
        on a replayed batch, descend (Q_i(s, a) - y)^2, with y = r + gamma min_i Q'_i(s', pi'(s') + clipped noise)
        every d-th time, ascend Q_a pi_theta at a = pi(s)

The policy climbs the lower of the critics, not the first, and their targets follow at each of their steps.
"""

from rl.agents.dpg import DPG


class TD3(DPG):
    """DPG with `twin_critics`, `target_noise` and a `policy_delay`, which `TD3Params` turns on."""
