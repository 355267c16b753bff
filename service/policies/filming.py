"""What runs in the child process that makes a video."""

from multiprocessing.connection import Connection
from typing import Any

from rl.errors import RLError, cause
from rl.video import film
from service import limits


def answer(connection: Connection, *order: Any) -> None:
    """The episode's return and whether all of it is shown, or else a sentence on why there is no video."""
    try:
        episode = film(*order, longest=limits.MAX_VIDEO_SECONDS, patience=limits.MAX_FILMING_SECONDS)
        connection.send((episode.episode_return, episode.is_complete))
    except Exception as error:
        connection.send(str(error) if isinstance(error, RLError) else f"No video could be made ({cause(error)}).")
