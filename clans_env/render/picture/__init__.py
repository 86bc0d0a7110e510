"""Scenes drawn with pygame. Import this only when a picture is wanted."""

import os

from clans_env.support.checks import import_extra

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import_extra("pygame", "render")
