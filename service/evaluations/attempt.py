"""What an attempt at an evaluation reads and writes. It saves nothing on the way, so another starts afresh."""

import threading

from sqlalchemy.orm import Session

from rl.comparison import Comparison, Played, Player, Standing
from rl.errors import RLError
from service.backends import Backends
from service.database import Json
from service.errors import NotFoundError
from service.evaluations.models import Evaluation
from service.policies import logic as policies
from service.sources import env_source
from service.work import lifecycle
from service.work.attempt import Attempt, fenced


class EvaluationAttempt(Attempt[Evaluation]):
    def __init__(self, backends: Backends, evaluation: Evaluation, shutdown: threading.Event) -> None:
        super().__init__(backends, evaluation, shutdown)
        self._spec, self._players = evaluation.spec, evaluation.players

    def comparison(self) -> Comparison:
        spec = self._spec
        return self.patiently(
            lambda: Comparison(
                source=env_source(self.backends, spec["env"], spec["env_params"]),
                players=list(map(self._player, self._players)),
                **{
                    name: spec[name]
                    for name in ("episodes", "seed", "max_episode_steps", "max_env_copies", "concurrent_copies")
                },
            )
        )

    def record(self, event: Played) -> None:
        self._record_progress(event)

    def succeed(self, result: list[Standing]) -> None:
        self._record_results(result)

    @fenced
    def _record_progress(self, session: Session, evaluation: Evaluation, played: Played) -> None:
        evaluation.episodes_played = played.episodes

    @fenced
    def _record_results(self, session: Session, evaluation: Evaluation, standings: list[Standing]) -> None:
        if evaluation.cancel_requested:
            lifecycle.release(session, evaluation)
        else:
            evaluation.results = [standing.model_dump() for standing in standings]
            lifecycle.succeed(session, evaluation)

    def _player(self, player: Json) -> Player | None:
        if player["policy_id"] is None:
            return None
        try:
            return Player(
                policies.read_files(self.backends, player["policy_id"]), player["deterministic"], player["presets"]
            )
        except NotFoundError:
            raise RLError(f"The policy {player['policy_id']} was deleted before it could play.") from None
