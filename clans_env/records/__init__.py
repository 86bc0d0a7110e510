"""Games as JSON Lines: writing them, reading them, and learning from them."""

from clans_env.records.format import Record
from clans_env.records.storage import RecordWriter, read_records

__all__ = ["Record", "RecordWriter", "read_records"]
