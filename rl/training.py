"""The one loop. It owns budget, evaluation and checkpoints for every agent, and yields what happens."""

import logging
import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

import numpy as np
import torch

from rl import checkpoint
from rl.agents.base import Outputs
from rl.agents.registry import build_agent
from rl.catalog.plan import Plan
from rl.catalog.sizes import scoring_width
from rl.catalog.spec import Engine
from rl.engine import NativeSteps
from rl.envs.concurrent import copies_of
from rl.envs.copies import Copies, Pulse, seed_globals
from rl.errors import DivergedError, InvalidInputError
from rl.evaluation import Judge, Scored, next_check
from rl.events import Checkpoint, Event, Finished, NewBest, Progress, Resume
from rl.runtime.policy import load_policy
from rl.task import Task
from rl.warm_start import start_from

logger = logging.getLogger(__name__)

REPORT_SECONDS = 0.5


class StopTraining(BaseException):
    """Raised by the host's `pulse`, to have training save a checkpoint and end without a result."""


@dataclass(frozen=True, kw_only=True)
class Host:
    """What the process that runs the loop provides."""

    pulse: Pulse = lambda: None
    checkpoint_seconds: float = math.inf
    compiling: Callable[[], None] = lambda: None
    """Says that no pulse will come for a while. So does `saving`."""
    saving: Callable[[], None] = lambda: None
    compile_later: Callable[[], None] = lambda: None
    """Asks for the plan's steps to be compiled by another process."""


def train(plan: Plan, task: Task, resume: Resume, host: Host) -> Iterator[Event]:
    """Ends with `Finished`, unless the host stops it. A fault raises an `RLError`."""
    stream = np.random.SeedSequence([plan.seed, resume.checkpoint.steps if resume.checkpoint else 0])
    seed_globals(int(stream.generate_state(1)[0]))
    with ExitStack() as resources:
        run = _Run(plan, task, resume, host, resources)
        try:
            yield from run.to_the_end()
        except StopTraining:
            yield from run.save()


class _TimeIsUp(BaseException):
    """Ends an iteration early. On a slow simulator one may outlast the whole budget."""


class _Run:
    def __init__(self, plan: Plan, task: Task, resume: Resume, host: Host, resources: ExitStack) -> None:
        def copies(count: int) -> Copies:
            return resources.enter_context(
                closing(copies_of(task.make_env, task.spaces, count, agent.pulse, concurrent=plan.concurrent_copies))
            )

        self._plan, self._task, self._host = plan, task, host
        self._agent = agent = build_agent(plan, task.spaces)
        notes = checkpoint.restore(agent, resume.checkpoint.files) if resume.checkpoint else {}
        if task.initial and not resume.checkpoint:
            start_from(agent, task.initial)
        if plan.device == "cuda" and not torch.cuda.is_available():
            raise InvalidInputError("device: cuda was asked for, but this worker's torch finds no GPU.")
        agent.pulse = self._pulse_in_time if plan.max_seconds else host.pulse
        width = plan.borrowed_copies or scoring_width(plan.eval_episodes, plan.max_env_copies)
        self._scoring = scoring = copies(width)
        agent.connect(task, lambda count: scoring if plan.borrowed_copies else copies(count), torch.device(plan.device))
        self._engines: set[Engine] = set(notes.get("engines", []))
        self._checked_at: int = notes.get("checked_at", 0)
        self._check_due_at: int = notes.get("check_due_at", plan.eval_every)
        best = Scored(load_policy(resume.best.files), resume.best.score) if resume.best else None
        # Its own stream, so that how often a policy is scored does not change what is learned.
        episode_seeds = np.random.default_rng([plan.seed, self.steps, 1])
        self._judge = Judge(scoring, episode_seeds, episodes=plan.eval_episodes, target=plan.target_return, best=best)
        self._judge.reached_target = plan.target_return is not None and notes.get("confirmed") == plan.target_return
        self._logged: dict[str, float] = {}
        self._deadline = math.inf
        self._started = time.monotonic() - resume.seconds

    @property
    def steps(self) -> int:
        return int(self._agent.steps)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def to_the_end(self) -> Iterator[Event]:
        plan, host, judge = self._plan, self._host, self._judge
        seconds_before = self.seconds
        native = NativeSteps(self._agent)
        native.request(plan.engine, compiling=host.compiling, compile_later=host.compile_later)
        self._started = time.monotonic() - seconds_before  # Waiting for a compiler is not running.
        reported = saved = seconds_before
        if self._task.initial and not judge.best:
            # In full, as if nothing followed, so that the job need not end with a worse one.
            yield from self._check(is_last=True)
        while not judge.reached_target:
            if not (self.steps and self._is_spent()):
                native.switch_if_ready()
                self._engines.add(native.engine)
                self._iterate()
            is_last = self._is_spent()
            if self.steps >= self._check_due_at or (is_last and self.steps > self._checked_at):
                yield from self._check(is_last)
                reported = self.seconds
            if is_last:
                break
            if self.seconds - reported >= REPORT_SECONDS:
                yield self._progress()
                reported = self.seconds
            if self.seconds - saved >= host.checkpoint_seconds:
                yield from self.save()
                saved = self.seconds
        yield from self.save()
        result = Finished(judge.reached_target, judge.held_out_score())
        native.order_compile()  # For the next job of this shape.
        yield result

    def save(self) -> Iterator[Event]:
        if self.steps:
            yield self._progress()
            self._host.saving()
            confirmed = self._plan.target_return if self._judge.reached_target else None
            checks = {"checked_at": self._checked_at, "check_due_at": self._check_due_at}
            notes = {"engines": sorted(self._engines), "confirmed": confirmed, **checks}
            yield Checkpoint(self.steps, checkpoint.save(self._agent, notes))

    def _iterate(self) -> None:
        self._deadline = self._plan.max_seconds or math.inf
        with suppress(_TimeIsUp):
            self._note(self._agent.iterate())
        self._deadline = math.inf  # Scoring is never cut short.

    def _pulse_in_time(self) -> None:
        self._host.pulse()
        if self.seconds >= self._deadline and self.steps:
            raise _TimeIsUp

    def _is_spent(self) -> bool:
        steps, seconds = self._plan.steps or math.inf, self._plan.max_seconds or math.inf
        return self._agent.is_finished or self.steps >= steps or self.seconds >= seconds

    def _note(self, logged: Outputs) -> None:
        self._logged = {name: value.item() for name, value in logged.items()}
        if not all(map(math.isfinite, self._logged.values())):
            raise DivergedError

    def _check(self, is_last: bool) -> Iterator[Event]:
        agent, judge = self._agent, self._judge
        best_before, scored_before = judge.best, self._scoring.steps_scored
        self._host.compiling()  # The first snapshot of an architecture exports its graph.
        training_returns = [episode_return for episode_return, _ in agent.recent_episodes]
        score = judge.consider(agent.snapshot(), training_returns, is_last=is_last, is_best=agent.only_improves)
        self._checked_at = self.steps
        self._check_due_at = next_check(self._plan, self.steps, self._scoring.steps_scored - scored_before)
        logger.info("%d steps: return %.6g over %d episodes.", self.steps, score.mean_return, score.episodes)
        if judge.best and judge.best is not best_before:
            yield NewBest(self.steps, judge.best.policy.files | self._task.vocabulary, judge.best.score)
        yield self._progress(eval_return=score.mean_return)

    def _progress(self, **values: float) -> Progress:
        if episodes := self._agent.recent_episodes:
            returns, lengths = zip(*episodes, strict=True)
            values |= {"episode_return": statistics.fmean(returns), "episode_length": statistics.fmean(lengths)}
        engine = next(iter(self._engines)) if len(self._engines) == 1 else "auto"
        return Progress(self.steps, self.seconds, self._logged | values, engine)
