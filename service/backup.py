"""Copies all that a service holds into another database and storage, even while it runs.

A backup is such a copy in a plain data directory, so it can also be run as it is, or restored onto other servers.
"""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from service.backends import Backends
from service.errors import ConflictError, UnavailableError
from service.fleet.models import Worker
from service.jobs.models import Job
from service.retention import LooseFolder
from service.storage import MissingFileError, folder_of
from service.tables import metadata

_TABLES = [table for table in metadata.sorted_tables if table not in (Worker.__table__, LooseFolder.__table__)]
_ROWS_AT_ONCE = 500
_MOST_ROUNDS = 5


def copy(source: Backends, target: Backends) -> int:
    """Returns the number of jobs.

    The rows are one snapshot, and are committed last, so a copy that was interrupted is still empty.

    A running job may replace a checkpoint between the snapshot and the copying of its files. Then another snapshot is
    taken, for which only the new files need be copied.
    """
    copied: set[str] = set()
    missing: set[str] = set()
    for round_number in range(1, _MOST_ROUNDS + 1):
        with target.database.write() as session:
            if any(session.execute(table.select().limit(1)).first() for table in _TABLES):
                raise ConflictError("The destination holds data already. Choose an empty one.")
            _copy_rows(source, session)
            jobs = session.scalars(sa.select(sa.func.count(Job.number))).one()
            named = {folder_of(keys): keys for keys in named_files(session)}
            for folder in named.keys() - copied:
                try:
                    target.storage.write(folder, source.storage.get(named[folder]))
                    copied.add(folder)
                except MissingFileError:
                    continue
            missing_before, missing = missing, named.keys() - copied
            if missing <= missing_before or round_number == _MOST_ROUNDS:
                break
            session.rollback()
    for folder in copied - named.keys():
        target.storage.remove_folder(folder)
    if missing:
        raise UnavailableError(
            f"The copy is incomplete: {len(missing):,} of {len(named):,} folders, such as {min(missing)}, are missing "
            "from the source's storage. Check its URL, and that it is mounted."
        )
    return jobs


def named_files(session: Session) -> Iterator[list[str]]:
    """The keys of each folder that a row names. A column that holds keys has a name that ends in "keys"."""
    for table in _TABLES:
        for column in table.columns:
            if column.name.endswith("keys"):
                yield from filter(None, session.scalars(sa.select(column)))
    for checkpoints in session.scalars(sa.select(Job.checkpoints)):
        yield from (saved["keys"] for saved in checkpoints)


def _copy_rows(source: Backends, target: Session) -> None:
    with source.database.engine.connect() as reading:
        if reading.dialect.name == "postgresql":  # Any transaction of SQLite's is a snapshot already.
            reading.execution_options(isolation_level="REPEATABLE READ")
        for connection in (reading, target.connection()):
            if connection.dialect.name == "postgresql":  # Each waits while the other works.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        for table in _TABLES:
            read, write = _statements(table)
            for batch in reading.execute(read.execution_options(yield_per=_ROWS_AT_ONCE)).mappings().partitions():
                target.execute(write, list(map(dict, batch)))
            if "number" in table.c and target.get_bind().dialect.name == "postgresql":
                counter = sa.func.pg_get_serial_sequence(table.name, "number")
                target.execute(sa.select(sa.func.setval(counter, sa.func.max(table.c.number))))


def _statements(table: sa.Table) -> tuple[sa.Select[*tuple[Any, ...]], sa.Insert]:
    """JSON is copied as text, since parsing and writing it would take most of the time."""
    as_text = {column.name for column in table.c if isinstance(column.type, sa.JSON)}
    read = [sa.cast(column, sa.Text) if column.name in as_text else column for column in table.c]
    written = [sa.column(column.name, None if column.name in as_text else column.type) for column in table.c]
    return sa.select(*read), sa.table(table.name, *written).insert()
