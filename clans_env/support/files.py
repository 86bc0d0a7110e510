"""Users' paths, and writing a file so that it is either whole or untouched."""

import hashlib
import json
import os
import re
import shutil
import time
import uuid
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]
Json: TypeAlias = "bool | float | str | Sequence[Json] | Mapping[str, Json] | None"
JsonTable: TypeAlias = dict[str, Json]

CSV_RESULTS = "clans-arena CSV"
# Each of our files names its format near its start, in JSON or in an archive's JSON header.
_FORMAT = re.compile(r'(?ais)(?:\W{0,9}\{|PK).*?"format"\s*:\s*"(clans-[a-z-]+)"')
_CSV_HEADER = re.compile(r"(?a)\W*players\W+challenger\W")
_HEAD_BYTES = 2**16
_REMEDY = " Mend that, or name another."
_PAUSES = (0.05, 0.2, 0.75)  # seconds. Windows refuses to replace a file while it is being read
_periodic = ContextVar("periodic", default=False)


def user_path(path: PathLike) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, leave it be if it names no user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def is_file(path: PathLike) -> bool:
    """Say whether a file exists. Unlike `Path.is_file`, take any text, however long."""
    return os.path.isfile(user_path(path))  # noqa: PTH113


def check_outputs(
    outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()
) -> None:
    """Refuse, before the work begins, a file that cannot be written or that has another use."""
    taken = {user_path(path).resolve() for path in inputs if path is not None and is_file(path)}
    for path in outputs:
        if path is None:
            continue
        target = _target(path)
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise OSError(f"Cannot write {path}: {folder} is no writable folder. Name another.")
        if target in taken:
            raise ValueError(f"{path} is named twice. Give each output a file of its own.")
        taken.add(target)


def check_kind(path: PathLike, kind: str | None) -> None:
    """Refuse to write a file of the format `kind` where there is a file of another.

    `kind` is None for what has no format of ours, such as a picture.
    """
    if is_file(path) and user_path(path).stat().st_size and (old := _kind(user_path(path))) != kind:
        what = f"a {old} file" if old else f"not a {kind} file"
        raise FileExistsError(f"{path} exists and is {what}. Name another file, or delete it.")


def cannot_write(path: PathLike, error: OSError) -> OSError:
    """Return an error like `error` that names the file as the user did."""
    named = type(error)(f"Cannot write {path}: {error.strerror}.{_REMEDY}")
    named.errno = error.errno
    return named


def write_json(path: PathLike, document: object) -> None:
    with write_atomically(path) as file:
        file.write(json.dumps(document, indent=2).encode() + b"\n")


@contextmanager
def write_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once the block ends without an error.

    A file in one of our formats is replaced only by another in that format. If the system
    refuses to replace it, the new file is kept beside it, and the error says where.
    """
    target = _target(path)
    draft = target.with_name(f"{hidden_name(target)}{uuid.uuid4().hex[-16:]}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if _kind(target) not in (None, CSV_RESULTS):
            check_kind(path, _kind(draft))
        _replace(draft, target)
    except OSError as error:
        if error.strerror is None:  # it is not the system's, so it has a message already
            raise
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def periodic_save() -> Iterator[None]:
    """Mark a save that a run will repeat. If it fails, the block ends with a warning."""
    token = _periodic.set(True)
    try:
        yield
    except OSError as error:
        cause = str(error).removesuffix(_REMEDY)
        warnings.warn(
            f"{cause} The run goes on, and will try again at its next save.", stacklevel=1
        )
    finally:
        _periodic.reset(token)


def rescue_path(target: Path, tag: str) -> Path:
    """Return a name beside `target`, for work that cannot go there."""
    return target.with_name(f"{target.stem[:40]}.rescued-{tag[:8]}{target.suffix[:8]}")


def hidden_name(target: Path) -> str:
    """Return how the names of a file's drafts and lock begin. It is short, whatever the file's."""
    return "." + hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]


def drafts_of(target: Path) -> Iterator[Path]:
    return target.parent.glob(f"{hidden_name(target)}*.tmp")


def _replace(draft: Path, target: Path) -> None:
    if _periodic.get():
        draft.replace(target)
        return
    for pause in _PAUSES:
        with suppress(OSError):
            draft.replace(target)
            return
        time.sleep(pause)
    try:
        draft.replace(target)
    except OSError as error:
        with draft.open("rb") as file:  # named by its content, so a second try adds no copy
            kept = rescue_path(target, hashlib.file_digest(file, "sha256").hexdigest())
        if not kept.exists():
            draft.rename(kept)
        cause = f"{error.strerror or error}. What was to be written is kept in {kept}"
        raise type(error)(error.errno, cause) from error


def _kind(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return None
    text = head.decode(json.detect_encoding(head), "replace")
    if named := _FORMAT.match(text):
        return named[1].lower()
    return CSV_RESULTS if _CSV_HEADER.match(text) else None


def _target(path: PathLike) -> Path:
    target = user_path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not a regular file. Name a file.")
    return target
