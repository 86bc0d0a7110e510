"""The styled members of suite v1's population. They are published, so none may ever change."""

from collections.abc import Callable
from functools import partial

from clans_env.agents.bots.styles import Habit, Style, StyledPolicy, Tell

_TRAIN: dict[str, tuple[Style, ...]] = {
    "greedy": (Style(slope=2.5),),
    "contrary": (Style(slope=-0.7, slack=0.15),),
    "thrifty": (Style(slope=0.3, habit=Habit.KEEPS_ONE, pull=12, tell=Tell.NAMES_HIGH),),
    "stairs": (Style(slope=0.3, habit=Habit.RISING, pull=4),),
    "repeater": (Style(habit=Habit.REPEATS),),
    "pointer": (Style(tell=Tell.BEST_ROW),),
    "echo": (Style(slope=0.3, tell=Tell.NAMES_OWN),),
    "topper": (Style(slope=1.2, tell=Tell.NAMES_ABOVE, tell_rate=0.6),),
    "decoy": (Style(tell=Tell.BEST_ROW, bluffs=True),),
    "turncoat": (Style(tell=Tell.NAMES_OWN), Style(tell=Tell.NAMES_OWN, bluffs=True)),
}
# Most of these have a kind of habit or tell that no member above has.
_TEST: dict[str, tuple[Style, ...]] = {
    "wheel": (Style(habit=Habit.ROTATES),),
    "climber": (Style(slope=0.3, habit=Habit.CLIMBS, pull=4, tell=Tell.ENDS, tell_rate=0.5),),
    "mimic": (Style(habit=Habit.COPIES, pull=5),),
    "zebra": (Style(slope=1.0, habit=Habit.STRIPES, pull=4),),
    "sentry": (Style(slope=0.2, habit=Habit.GUARDS_EXTRAS, pull=8, slack=0.1),),
    "hoarder": (Style(tell=Tell.NAMES_KEPT),),
    "drifter": (Style(slope=0.5, tell=Tell.NAMES_NEXT),),
    "oddball": (Style(slope=1.5, tell=Tell.ODD_ROWS, tell_rate=0.9),),
    "bully": (Style(tell=Tell.LEFT_IF_HIGH, tell_rate=0.85),),
    "liar": (Style(slope=1.0, tell=Tell.NAMES_ABOVE, bluffs=True),),
    "sly": (Style(slope=-0.3, tell=Tell.NAMES_NEXT, bluffs=True, tell_rate=0.6),),
    "convert": (Style(slope=2.0, tell=Tell.BEST_ROW), Style(slope=-0.5, tell=Tell.NAMES_KEPT)),
    "restless": (Style(habit=Habit.REPEATS, pull=4), Style(habit=Habit.ROTATES, pull=4)),
}
_FLICKER = Style(tell=Tell.BEST_ROW), Style(tell=Tell.BEST_ROW, bluffs=True)

STYLED: dict[str, Callable[[], StyledPolicy]] = {
    **{f"train-{name}": partial(StyledPolicy, *styles) for name, styles in _TRAIN.items()},
    **{f"test-{name}": partial(StyledPolicy, *styles) for name, styles in _TEST.items()},
    "test-flicker": partial(StyledPolicy, *_FLICKER, by_round=True),
}
SWITCHERS = ("train-turncoat", "test-convert", "test-restless")  # in mid-series
_OLDER = ("random", "counter", "tactician", "champion")
HALVES = {
    "train": (*_OLDER, *(name for name in STYLED if name.startswith("train-"))),
    "test": tuple(name for name in STYLED if name.startswith("test-")),
}
