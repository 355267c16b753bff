"""Sessions, and column types that behave alike on SQLite and Postgres."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Any

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Session, mapped_column

# A server that vanishes without a word would otherwise hold a caller for a quarter of an hour.
_POSTGRES_OPTIONS = {
    "pool_pre_ping": True,
    "connect_args": {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 3, "tcp_user_timeout": 20_000},
}


class SafeText(sa.TypeDecorator[str]):
    """Postgres refuses NUL, and both refuse lone surrogates. The write that records a failure must not fail."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


class UTCTime(sa.TypeDecorator[datetime]):
    """SQLite drops time zones, so times are stored without one, in UTC."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


Json = dict[str, Any]
# Orders a table's rows and pages its list. Only INTEGER counts up by itself on SQLite.
Serial = Annotated[int, mapped_column(sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)]


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {
        str: SafeText,
        int: sa.BigInteger,
        float: sa.Double,
        datetime: UTCTime,
        Json: sa.JSON,
        list[str]: sa.JSON,
        list[Json]: sa.JSON,
    }


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(10)}"


def now(session: Session) -> datetime:
    """The database's clock, which all machines share. SQLite's is this machine's."""
    if session.get_bind().dialect.name == "sqlite":
        return datetime.now(UTC)
    time: datetime = session.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
    return time.astimezone(UTC)


def is_outage(error: Exception) -> bool:
    """Whether the same statement may work later: the server is away, or locked, or its disk is full."""
    is_cut_off = isinstance(error, sa.exc.DBAPIError) and error.connection_invalidated
    return is_cut_off or isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError)


def is_full(error: Exception) -> bool:
    original = getattr(error, "orig", None)
    return getattr(original, "sqlite_errorname", "") == "SQLITE_FULL" or getattr(original, "sqlstate", "") == "53100"


class Database:
    def __init__(self, url: str) -> None:
        is_sqlite = url.startswith("sqlite")
        options: Json = {"connect_args": {"timeout": 30}} if is_sqlite else _POSTGRES_OPTIONS
        self.engine = sa.create_engine(url, **options)
        self._writer = self.engine.execution_options(sqlite_begin="BEGIN IMMEDIATE")
        if is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            sa.event.listen(self.engine, "begin", _begin_sqlite)
        else:
            sa.event.listen(self.engine, "connect", _configure_postgres)

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. On SQLite it takes the write lock first: an upgrade from reading would fail, not wait."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session


def _configure_postgres(connection: Any, _: object) -> None:
    """A process that is paused within a transaction must not keep its rows locked."""
    connection.execute("SET idle_in_transaction_session_timeout = '10s'")
    connection.commit()


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # The driver would start transactions too late.
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: sa.Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("sqlite_begin", "BEGIN"))
