"""Scores policies on fresh episodes, keeps the best, and says when the target is reached."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rl.catalog.plan import Plan
from rl.envs.concurrent import ConcurrentCopies
from rl.envs.copies import Copies
from rl.runtime.effort import Effort
from rl.runtime.policy import Policy
from rl.runtime.score import Score


def play(policy: Policy, copies: Copies, seeds: Sequence[int]) -> list[float]:
    """The return of one episode for each seed, in the mode that the policy is served in."""
    random = None if policy.manifest.deterministic else np.random.default_rng(seeds)
    returns = [0.0] * len(seeds)
    waiting = list(enumerate(seeds))[::-1]
    playing: dict[int, int] = {}  # From each busy copy to its episode.
    width = min(len(copies), len(seeds))
    effort = Effort(pulse=copies.pulse)
    while waiting or playing:
        if waiting:
            starting = {index: waiting.pop() for index in range(width) if waiting and index not in playing}
            playing |= {index: episode for index, (episode, _) in starting.items()}
            copies.each(copies.reset, [(index, seed) for index, (_, seed) in starting.items()])
        copies.check()
        busy = sorted(playing)
        copies.steps_scored += len(busy)
        inputs = [batch[:width] if len(busy) == width else batch[busy] for batch in copies.inputs]
        actions = copies.split(policy.act(inputs, random, effort=effort)["action"])
        for index, (reward, _, ended) in zip(
            busy, copies.each(copies.step, zip(busy, actions, strict=True)), strict=True
        ):
            returns[playing[index]] += reward
            if ended:
                del playing[index]
    return returns


def next_check(plan: Plan, steps: int, cost: int) -> int:
    """The step at which to check again, after a check at `steps` that played `cost` steps.

    Backing off gives learning several steps for each that was played: fewer if that could overshoot a target.
    """
    pause = min(16 * cost, 2 * steps) if plan.target_return is None else min(4 * cost, steps // 4)
    pause *= plan.eval_backoff
    return max(steps // plan.eval_every + 1, (steps + pause) // plan.eval_every) * plan.eval_every


@dataclass(frozen=True)
class Scored:
    policy: Policy
    score: Score


class Judge:
    """Every episode that it plays has a fresh seed, drawn from `random`."""

    def __init__(
        self, copies: Copies, random: np.random.Generator, *, episodes: int, target: float | None, best: Scored | None
    ) -> None:
        self._copies, self._random, self._episodes = copies, random, episodes
        self._target = math.inf if target is None else target
        # Copies that step together play their episodes in the time of one.
        at_once = len(copies) if isinstance(copies, ConcurrentCopies) else 1
        self._first_episodes = max(math.ceil(episodes / 5), min(at_once, episodes))
        self.best = best
        self.reached_target = False

    def consider(
        self, policy: Policy, training_returns: Sequence[float], *, is_last: bool = False, is_best: bool = False
    ) -> Score:
        """Score a policy, and make it the best if it beats the best so far or is confirmed at the target.

        Scoring can cost more than learning does, so a policy plays a fifth of its episodes first, and
        the rest only if those are promising. On the way to a target, one that misses it is just a stopgap,
        and so is one that leaps past a stopgap. The job's last policy wins a tie, and plays all unless it has
        won already: clearly, or over a stopgap. One that `is_best` wins whatever it scores.
        """
        to_beat = self.best.score.mean_return if self.best and not is_best else -math.inf

        def is_better(returns: list[float]) -> bool:
            return statistics.fmean(returns) > to_beat or (is_last and statistics.fmean(returns) == to_beat)

        def meets_target(returns: list[float]) -> bool:
            return statistics.fmean(returns) >= self._target

        returns = self._play(policy, self._first_episodes)
        if self._target < math.inf:
            plays_all = is_last or meets_target(returns)
        elif is_last:
            beats_stopgap = self._stopgap() and is_better(returns)
            plays_all = not (beats_stopgap or (self.best and _clearly_beats(Score.of(returns), self.best.score)))
        else:
            plays_all = is_better(returns) and (is_best or not self._is_leap(returns))
        if plays_all:
            returns += self._play(policy, self._episodes - len(returns))
        if policy.can_sample:
            policy, returns = self._choose_mode(policy, returns, training_returns)
        if meets_target(returns):
            confirmation = self._play(policy, self._episodes)
            self.reached_target = meets_target(confirmation)
            returns += confirmation
        score = Score.of(returns)
        # A stopgap's few episodes may have been lucky, so the job's last policy gets a fair match against it.
        if is_last and not (is_better(returns) or self.reached_target) and (stopgap := self._stopgap()):
            to_beat = statistics.fmean(self._play(stopgap.policy, self._episodes))
        if self.reached_target or is_better(returns):
            self.best = Scored(policy, score)
        return score

    def held_out_score(self) -> Score:
        assert self.best is not None
        return Score.of(self._play(self.best.policy, self._episodes), held_out=True)

    def _stopgap(self) -> Scored | None:
        return self.best if self.best and self.best.score.episodes < self._episodes else None

    def _is_leap(self, returns: list[float]) -> bool:
        stopgap = self._stopgap()
        return _clearly_beats(Score.of(returns), stopgap.score) if stopgap else self.best is None

    def _choose_mode(
        self, policy: Policy, greedy: list[float], training_returns: Sequence[float]
    ) -> tuple[Policy, list[float]]:
        """The greedy policy with its returns, unless sampling clearly scores better."""
        samples_now = self.best is not None and not self.best.policy.manifest.deterministic
        # Training samples its actions, so its returns tell for free whether sampling is worth a try.
        if not (samples_now or (training_returns and _clearly_beats(Score.of(training_returns), Score.of(greedy)))):
            return policy, greedy
        # Twice the episodes, because a greedy policy that is trapped only from some starts can have a lucky run.
        greedy = greedy + self._play(policy, 2 * self._episodes - len(greedy))
        sampling = type(policy)(policy.manifest.model_copy(update={"deterministic": False}), policy.files)
        sampled = self._play(sampling, self._episodes)
        return (sampling, sampled) if _clearly_beats(Score.of(sampled), Score.of(greedy)) else (policy, greedy)

    def _play(self, policy: Policy, episodes: int) -> list[float]:
        return play(policy, self._copies, self._random.integers(2**31, size=episodes).tolist())


def _clearly_beats(first: Score, second: Score) -> bool:
    """Whether one mean is higher by over three standard errors of the difference."""
    if min(first.episodes, second.episodes) < 2:
        return False
    error = math.hypot(first.standard_error or 0, second.standard_error or 0)
    return first.mean_return - second.mean_return > 3 * error
