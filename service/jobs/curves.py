"""A job's learning curve: thinned for a chart, or whole for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import orjson
import pydantic_core
from sqlalchemy import Dialect, Row, Text, TypeDecorator, case, cast, func, select
from sqlalchemy.orm import Session

from service.database import Database, Json
from service.jobs.models import Job, Metric

Point = Row[int, int, float, Json]


class _QuickJson(TypeDecorator[Json]):
    """The drivers parse with the standard library, which would take most of a long curve's time."""

    impl = Text
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return pydantic_core.from_json(value)


_POINTS = select(Metric.number, Metric.steps, Metric.seconds, cast(Metric.values, _QuickJson)).order_by(Metric.number)
CHUNK = 5000
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# At a cell's start, or after a semicolon, which is where a cell starts for spreadsheets in half of Europe.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@])")


def after(session: Session, job_id: str, number: int, limit: int = CHUNK) -> Sequence[Point]:
    return session.execute(_POINTS.where(Metric.job_id == job_id, Metric.number > number).limit(limit)).all()


def thinned(session: Session, job_id: str, points: int) -> Sequence[Point]:
    """The last point, and one from each equal stretch of steps before it: a check of the policy, if there is any."""
    if len(whole := after(session, job_id, 0, points + 1)) <= points:
        return whole
    of_job = Metric.job_id == job_id
    last = session.execute(_POINTS.where(of_job).order_by(None).order_by(Metric.number.desc()).limit(1)).one()
    stretch = (last.steps - whole[0].steps) // (points - 1) + 1
    chosen = (
        select(func.coalesce(func.max(case((Metric.is_check, Metric.number))), func.max(Metric.number)))
        .where(of_job, Metric.number < last.number)
        .group_by((Metric.steps - whole[0].steps) // stretch)
    )
    return [*session.execute(_POINTS.where(Metric.number.in_(chosen))), last]


def as_csv(database: Database, job: Job) -> Iterator[bytes]:
    """Reads twice, first for the columns, so that a curve of any length takes little memory."""

    def chunks() -> Iterator[Sequence[Point]]:
        number = 0
        while True:
            with database.read() as session:
                chunk = after(session, job.id, number)
            yield chunk
            if len(chunk) < CHUNK:
                return
            number = chunk[-1].number

    names = sorted({name for chunk in chunks() for _, _, _, values in chunk for name in values})
    yield b"%s\r\n" % _text_cells("job_id", "name", "steps", "seconds", *names)
    label = _text_cells(job.id, job.spec["name"] or "")
    for chunk in chunks():
        rows = (_number_cells(steps, seconds, *map(values.get, names)) for _, steps, seconds, values in chunk)
        yield b"".join(b"%s,%s\r\n" % (label, row) for row in rows)


def _text_cells(*texts: str) -> bytes:
    """As text that neither a spreadsheet nor a terminal will act on."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(
        _FORMULA.sub(r"\1'", _CONTROL_CHARACTERS.sub(" ", text)) for text in texts
    )
    return line.getvalue().encode()


def _number_cells(*numbers: float | None) -> bytes:
    """orjson writes numbers many times as fast as `csv` does, and puts commas between them too."""
    return orjson.dumps(numbers)[1:-1].replace(b"null", b"")
