"""Upgrades the database, and prepares the broker and the storage. Safe to run from several processes at once."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

import filelock
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

import migrations
from service.backends import Backends
from service.errors import UnavailableError
from service.settings import Settings

_POSTGRES_LOCK = int.from_bytes(b"rlyard")


def migrate(backends: Backends) -> None:
    with _embedded_files_locked(backends.settings):
        with _migrating(backends.database.engine) as connection:
            config = alembic_config(connection)
            current = MigrationContext.configure(connection).get_current_revision()
            known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
            if current and current not in known:
                raise UnavailableError("The database was written by a later rlyard. Upgrade this one.")
            command.upgrade(config, "head")
        backends.broker.prepare()
    backends.storage.prepare()


def check_is_current(backends: Backends) -> None:
    """For commands that must leave the database as it is."""
    with backends.database.engine.connect() as connection:
        head = ScriptDirectory.from_config(alembic_config(connection)).get_current_head()
        if MigrationContext.configure(connection).get_current_revision() != head:
            raise UnavailableError("The database is empty, or belongs to another version of rlyard.")


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(migrations.__file__).parent).replace("%", "%%"))
    return config


def _embedded_files_locked(settings: Settings) -> AbstractContextManager[object]:
    """A process that uses only servers needs no data directory."""
    if not any("sqlite" in url.partition(":")[0] for url in (settings.database_url, settings.broker_url)):
        return nullcontext()
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    return filelock.FileLock(settings.data_dir / "migrate.lock")


@contextmanager
def _migrating(engine: sa.Engine) -> Iterator[sa.Connection]:
    """One transaction that no other migration overlaps, on a connection that is not used again."""
    with closing(engine.connect()) as connection:
        connection.detach()
        if engine.dialect.name == "sqlite":
            driver = connection.connection.cursor()
            driver.execute("PRAGMA journal_mode = WAL").fetchall()
            # To alter a table, SQLite copies and drops it, which would cascade to its children.
            driver.execute("PRAGMA foreign_keys = OFF")
        with connection.execution_options(sqlite_begin="BEGIN IMMEDIATE").begin():
            if engine.dialect.name == "postgresql":
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
            yield connection
