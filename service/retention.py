"""Removes the files that no row names, whenever a process may die.

A folder is noted as loose before it is written. The transaction that records its keys strikes the note out,
and the one that drops them makes a new note. Only noted folders are ever removed. Comparing a listing with the
database would instead wipe the storage of a service that was started on the wrong database.
"""

import contextlib
import secrets
from datetime import datetime, timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Mapped, Session, mapped_column

from rl import Files
from service.backends import Backends
from service.database import Base, Serial, now
from service.periodic import Periodic
from service.storage import StorageError, StorageOutageError, folder_of

_TIME_TO_RECORD = timedelta(hours=1)
_MOST_FOLDERS_AT_ONCE = 1000


class LooseFolder(Base):
    __tablename__ = "loose_folders"

    number: Mapped[Serial]
    folder: Mapped[str] = mapped_column(index=True)
    awaited_until: Mapped[datetime | None]
    """While this is set, its writer may still record it."""


def store(backends: Backends, parent: str, files: Files) -> list[str]:
    """Write files into a fresh folder. They stay only if `keep` is called with the keys that this returns."""
    folder = f"{parent}/{secrets.token_hex(8)}"
    with backends.database.write() as session:
        session.add(LooseFolder(folder=folder, awaited_until=now(session) + _TIME_TO_RECORD))
    try:
        return backends.storage.write(folder, files)
    except StorageError as error:
        if not isinstance(error, StorageOutageError):
            remove(backends, folder)  # A full disk needs the room, if only to record the failure.
        raise


def keep(session: Session, keys: list[str]) -> None:
    awaited = delete(LooseFolder).where(LooseFolder.folder == folder_of(keys), LooseFolder.awaited_until.is_not(None))
    if not session.scalar(awaited.returning(LooseFolder.number)):
        raise TimeoutError("its files were removed, since they took too long to be recorded")


def let_go(session: Session, folder: str) -> None:
    session.add(LooseFolder(folder=folder))


def remove(backends: Backends, *folders: str) -> None:
    """For folders that are certainly loose. If this fails, a later sweep does it."""
    removed = []
    with contextlib.suppress(StorageError):
        for folder in folders:
            backends.storage.remove_folder(folder)
            removed.append(folder)
    if removed:
        with contextlib.suppress(SQLAlchemyError), backends.database.write() as session:
            session.execute(delete(LooseFolder).where(LooseFolder.folder.in_(removed)))


def sweep(backends: Backends) -> None:
    with backends.database.write() as session:
        session.execute(update(LooseFolder).where(LooseFolder.awaited_until <= now(session)).values(awaited_until=None))
        loose = select(LooseFolder.folder).where(LooseFolder.awaited_until.is_(None))
        folders = session.scalars(loose.limit(_MOST_FOLDERS_AT_ONCE)).all()
    remove(backends, *folders)


def sweeping(backends: Backends) -> Periodic:
    def remove_loose_files() -> None:
        sweep(backends)

    return Periodic(remove_loose_files, seconds=4 * backends.settings.lease_seconds)
