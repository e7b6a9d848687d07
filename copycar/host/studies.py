"""Optuna's studies, which let work be resumed, and shared between processes."""

import hashlib
import tempfile
import warnings
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock
from optuna.storages import journal

from copycar.host.errors import InputError

HEARTBEAT_S = 5


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def open_study(
    place: str | Path, name: str, heartbeat: bool = False, **options: Any
) -> optuna.Study:
    """In a database at that URL, or in a journal at that path, which is quicker to write.

    With a `heartbeat`, a database can tell the trials of a process that was killed.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
    storage = _journal(place) if isinstance(place, Path) else _database(place, heartbeat)
    return optuna.create_study(storage=storage, study_name=name, load_if_exists=True, **options)


def _journal(path: Path) -> optuna.storages.BaseStorage:
    lock = journal.JournalFileOpenLock(str(path))  # the usual one is a link, which Windows refuses
    if path.is_file():
        lock.acquire()
        try:
            _drop_half_a_line(path)
        finally:
            lock.release()
    try:
        return journal.JournalStorage(journal.JournalFileBackend(str(path), lock))
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} is damaged. Begin again with another --out.") from error


def _drop_half_a_line(path: Path) -> None:
    """As a power cut or a full disk leaves. The next line would be joined to it."""
    with path.open("r+b") as file:
        file.truncate(file.read().rfind(b"\n") + 1)


def _database(url: str, heartbeat: bool) -> optuna.storages.BaseStorage:
    from sqlalchemy.exc import SQLAlchemyError

    beats: Any = {"heartbeat_interval": HEARTBEAT_S, "grace_period": 4 * HEARTBEAT_S}
    turn = Path(tempfile.gettempdir(), f"copycar-{digest(bytes(Path.home()))}.lock")
    try:
        with FileLock(turn):  # or two processes that start together both make the tables
            return optuna.storages.RDBStorage(url, **(beats if heartbeat else {}))
    except (SQLAlchemyError, ImportError, ValueError) as error:
        raise InputError(
            f"cannot open --storage: {str(error).splitlines()[0]}. Give a URL such as "
            "sqlite:///another.db."
        ) from error
