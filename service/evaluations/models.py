from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from service.database import Json
from service.work.models import LINE, Work


class Evaluation(Work):
    __tablename__ = "evaluations"
    __table_args__ = (Index(None, *LINE),)
    noun = "evaluation"

    players: Mapped[list[Json]]
    """The `policy_id` and `deterministic` that each candidate stood for at submission. An expert has neither."""
    episodes_played: Mapped[int] = mapped_column(default=0)
    results: Mapped[list[Json] | None]

    def forget_unsaved_progress(self) -> None:
        self.episodes_played = 0
