"""Users' paths, and writing a file so that it is either whole or untouched."""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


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


def write_json(path: PathLike, document: object) -> None:
    with write_atomically(path) as file:
        file.write(json.dumps(document, indent=2).encode() + b"\n")


@contextmanager
def write_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once the block ends without an error."""
    target = _target(path)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file = draft.open("xb")
    except OSError as error:
        raise type(error)(
            f"Cannot write {path}: its folder is unusable ({error.strerror}). Name another."
        ) from error
    try:
        with file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _target(path: PathLike) -> Path:
    target = user_path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not a regular file. Name a file.")
    return target
