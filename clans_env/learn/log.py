"""A run's log for TensorBoard. Torch's writer would end the run if the disk were ever full."""

import io
from pathlib import Path
from time import time

from clans_env.support.checks import import_extra
from clans_env.support.files import cannot_write, periodic_save


class Log:
    """Numbers by step. They replace those that a stopped run logged after `step`."""

    def __init__(self, folder: Path, step: int) -> None:
        self._events = import_extra("tensorboard.compat.proto.event_pb2", "train")
        records = import_extra("tensorboard.summary.writer.record_writer", "train")
        self._file = folder / f"events.out.tfevents.{time():.6f}"  # which are read in this order
        self._waiting, self._written = io.BytesIO(), 0
        self._writer = records.RecordWriter(self._waiting)
        self._add(file_version="brain.Event:2")
        self._add(step=step + 1, session_log={"status": "START"})

    def add_scalar(self, name: str, value: float, step: int) -> None:
        self._add(step=step, summary={"value": [{"tag": name, "simple_value": float(value)}]})

    def flush(self) -> None:
        """Write what is waiting. If that is refused, it waits on."""
        if not self._waiting.tell():
            return
        with periodic_save():
            try:
                with self._file.open("ab") as file:
                    file.truncate(self._written)  # half a record would hide all that follow
                    file.write(self._waiting.getvalue())
            except OSError as error:
                raise cannot_write(self._file, error) from error
            self._written += self._waiting.tell()
            self._waiting.truncate(self._waiting.seek(0))

    def _add(self, **fields: object) -> None:
        self._writer.write(self._events.Event(wall_time=time(), **fields).SerializeToString())
