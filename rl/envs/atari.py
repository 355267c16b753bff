"""Atari games with the usual preprocessing (Mnih et al. 2015), and sticky actions (Machado et al. 2018)."""

from typing import Any

import gymnasium

from rl import extras

PREFIX = "ALE/"
_EPISODE_STEPS = 27_000  # Half an hour of play.


def make(
    game: str,
    mode: int | None = None,
    difficulty: int | None = None,
    repeat_action_probability: float = 0.25,
    full_action_space: bool = False,
) -> gymnasium.Env[Any, Any]:
    """Emits the last four grey 84 x 84 frames, each the maximum of the last two of four. Rewards are the score."""
    import ale_py  # noqa: PLC0415 (an extra)

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    options: dict[str, Any] = {
        "repeat_action_probability": repeat_action_probability,
        "full_action_space": full_action_space,
    }
    env = ale_py.AtariEnv(game, mode, difficulty, obs_type="grayscale", frameskip=1, **options)
    return gymnasium.wrappers.FrameStackObservation(gymnasium.wrappers.AtariPreprocessing(env), 4)


def register() -> None:
    """Replace ale-py's ids, whose observations differ between `make` and `make_vec`, with preprocessed ones."""
    if not extras.is_installed("atari"):
        return
    before = set(gymnasium.registry)
    import ale_py  # noqa: F401, PLC0415 (importing it registers its ids)

    for env_id in [env_id for env_id in gymnasium.registry if env_id.startswith(PREFIX) or env_id not in before]:
        game = gymnasium.registry.pop(env_id).kwargs["game"]
        if env_id.startswith(PREFIX):
            gymnasium.register(env_id, f"{__name__}:make", max_episode_steps=_EPISODE_STEPS, kwargs={"game": game})
