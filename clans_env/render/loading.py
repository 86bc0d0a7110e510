"""Importing the libraries that pictures need, only when a picture is wanted."""

import os

from clans_env.errors import import_extra


def require_pygame() -> None:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import_extra("pygame", "render")
