"""Films one episode of a policy, without a display, as WebM. No torch."""

import dataclasses
import math
import os
import time
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import gymnasium
import numpy as np

from rl import Files
from rl.envs import registry
from rl.envs.copies import Copies, close, seed_globals
from rl.envs.source import EnvSource
from rl.errors import EnvironmentFaultError, brief, cause
from rl.evaluation import play
from rl.runtime.policy import load_policy

_MODE = "rgb_array"
_MOST_FRAMES_PER_SECOND = 30
_SMALLEST_SIDE = 320
_ENCODER_OPTIONS = {"deadline": "realtime", "cpu-used": "8", "crf": "30", "b": "0", "threads": "1"}


@dataclass(frozen=True)
class Episode:
    episode_return: float
    is_complete: bool
    """False if it was cut short."""


def film(
    source: EnvSource,
    max_episode_steps: int,
    policy_files: Files,
    seed: int,
    path: Path,
    *,
    longest: float,
    patience: float,
) -> Episode:
    """The episode is cut short once the video is `longest` seconds long, or has taken `patience` seconds to make."""
    for name, value in {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "MUJOCO_GL": "egl"}.items():
        os.environ.setdefault(name, value)
    seed_globals(seed)
    policy = load_policy(policy_files)
    with av.open(path, "w", format="webm") as container:
        camera = _Camera(_rendering(source.maker(max_episode_steps)(), source.id), container, longest, patience)
        with closing(Copies(lambda: camera, policy.manifest.spaces, 1)) as copies:
            (episode_return,) = play(policy, copies, [seed])
        camera.finish()
    return Episode(episode_return, is_complete=not camera.has_cut)


def _rendering(env: registry.Env, env_id: str) -> registry.Env:
    """The same environment, set to render. Some prepare for that in their constructor, so it is told if it can be."""
    if _MODE not in env.metadata.get("render_modes", ()):
        close(env)
        raise EnvironmentFaultError(f'{env_id} cannot render: its metadata["render_modes"] lacks "{_MODE}".')
    if (spec := env.unwrapped.spec) and env.spec and "render_mode" in registry.parameters_of(spec):
        close(env)
        return gymnasium.make(dataclasses.replace(env.spec, kwargs=spec.kwargs | {"render_mode": _MODE}))
    env.unwrapped.render_mode = _MODE
    return env


class _Camera(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Encodes each frame as it comes, so that memory does not grow with the episode."""

    def __init__(
        self, env: registry.Env, container: av.container.OutputContainer, longest: float, patience: float
    ) -> None:
        super().__init__(env)
        steps_per_second = env.metadata.get("render_fps") or _MOST_FRAMES_PER_SECOND
        self._steps_per_frame = math.ceil(steps_per_second / _MOST_FRAMES_PER_SECOND)
        rate = Fraction(steps_per_second / self._steps_per_frame).limit_denominator(100)
        self._container, self._stream = container, container.add_stream("libvpx-vp9", rate, _ENCODER_OPTIONS)
        self._steps = self._frames = 0
        self._most_steps, self._deadline = longest * steps_per_second, time.monotonic() + patience
        self._failure: Exception | None = None
        self.has_cut = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(seed=seed)
        self._shoot()
        return result

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        if terminated or truncated or self._steps % self._steps_per_frame == 0:
            self._shoot()
        is_spent = self._steps >= self._most_steps or time.monotonic() > self._deadline
        self.has_cut = is_spent and not (terminated or truncated)
        return observation, reward, terminated, truncated or self.has_cut or self._failure is not None, info

    def finish(self) -> None:
        if self._failure:
            raise EnvironmentFaultError(f"The environment could not render ({cause(self._failure)}).")
        self._container.mux(self._stream.encode(None))

    def _shoot(self) -> None:
        """A failure is kept for later, or it would be blamed on `reset` or `step`."""
        try:
            picture: Any = self.env.render()
            if not (isinstance(picture, np.ndarray) and picture.ndim == 3 and picture.shape[2] in (3, 4)):
                raise ValueError(f"expected an array of height x width x 3; got {brief(picture)}")
            # Whole pixels, since a browser would blur a small picture as it enlarges it.
            zoom = math.ceil(_SMALLEST_SIDE / max(picture.shape[:2]))
            picture = picture[..., :3].astype(np.uint8, copy=False)
            picture = picture.repeat(zoom, 0).repeat(zoom, 1) if zoom > 1 else np.ascontiguousarray(picture)
            if not self._frames:
                self._stream.height, self._stream.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, self._frames = self._frames, self._frames + 1
            self._container.mux(self._stream.encode(frame))
        except Exception as error:
            self._failure = self._failure or error
