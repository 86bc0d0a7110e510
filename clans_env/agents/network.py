from typing import Any


class NetworkPolicy:
    @classmethod
    def load(cls, path: str) -> Any:
        raise NotImplementedError
