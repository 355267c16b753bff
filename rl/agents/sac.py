"""Soft actor-critic (Haarnoja et al. 2018, "Soft Actor-Critic Algorithms and Applications").

    repeat:
        take a ~ pi(s), and store (s, a, r, s') in the replay buffer
        sample a batch, and set y = r + gamma (min_i Q'_i(s', a') - alpha log pi(a' | s')), with a' ~ pi(s')
        descend (Q_i(s, a) - y)^2 for both critics, and move each target Q'_i towards Q_i
        ascend min_i Q_i(s, a~) - alpha log pi(a~ | s), with a~ ~ pi(s) reparameterised
        move alpha towards the value at which the policy has the target entropy

The critics have layer normalisation, and the entropy bonus is counted from its target. Further departures are
parameters: n-step returns, fewer steps of the policy than of Q, a softer minimum, exploration noise that lingers,
and averaged weights for serving.
"""

from rl.agents.svg0 import SVG0


class SAC(SVG0):
    """Line for line, this is SVG(0) with replay, twin critics and the entropy bonus, which `SACParams` fixes."""
