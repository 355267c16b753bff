"""Decides whether an agent's steps run eagerly or natively, and when they switch.

Native steps are only ever faster, never needed: whatever goes wrong with them, training goes on eagerly.
"""

import logging
import time
from collections.abc import Callable
from typing import Literal

import filelock

from rl.agents.base import Agent
from rl.catalog.spec import Engine
from rl.errors import cause
from rl.parts import cache
from rl.parts.native import Step
from rl.toolchain import NO_COMPILER, has_compiler

logger = logging.getLogger(__name__)

# A compile would take a share of the core from a job that is over before it could gain anything.
_HEAD_START_SECONDS = 10


class NativeSteps:
    """All of one agent's steps, which switch together."""

    def __init__(self, agent: Agent) -> None:
        self.engine: Literal["eager", "native"] = "eager"
        self._steps = [value for value in vars(agent).values() if isinstance(value, Step)]
        self._folder = cache.folder_for(agent.architecture)
        self._can_compile = bool(self._steps) and agent.device.type == "cpu"
        self._is_expected = False
        self._compile_later: Callable[[], None] | None = None
        self._compile_at = time.monotonic() + _HEAD_START_SECONDS

    def are_compiled(self) -> bool:
        return all(step.is_compiled(self._folder) for step in self._steps)

    def compile(self) -> None:
        try:
            with filelock.FileLock(self._folder / "compile.lock"):
                for step in self._steps:
                    if not step.is_compiled(self._folder):
                        step.compile(self._folder)
        except Exception as error:
            logger.warning("The steps could not be compiled (%s), so they run eagerly.", cause(error))

    def request(self, wanted: Engine, *, compiling: Callable[[], None], compile_later: Callable[[], None]) -> None:
        """A compile takes longer than a small job, so only `native` waits for one."""
        self._is_expected = wanted != "eager" and self._can_compile
        if not self._is_expected or self.are_compiled():
            return
        if not has_compiler():
            logger.warning(NO_COMPILER)
        elif wanted == "native":
            logger.info("Compiling the steps of this architecture.")
            compiling()
            self.compile()
        else:
            logger.info("Training eagerly while the steps of this architecture compile.")
            self._compile_later = compile_later

    def order_compile(self) -> None:
        """Unless that is done, or not needed."""
        if self._compile_later:
            self._compile_later()
            self._compile_later = None

    def switch_if_ready(self) -> None:
        if time.monotonic() >= self._compile_at:
            self.order_compile()
        if not (self._is_expected and self.are_compiled()):
            return
        self._is_expected = False
        try:
            runners = [step.load(self._folder) for step in self._steps]
        except (RuntimeError, ValueError, LookupError, OSError) as error:
            logger.warning("The compiled steps could not be loaded (%s), so they run eagerly.", cause(error))
            return
        for step, runner in zip(self._steps, runners, strict=True):
            step.run = runner
        self.engine = "native"
        logger.info("Training with native steps.")
