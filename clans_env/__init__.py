"""Clans, a card game of secret placement, guessing and bluffing, for reinforcement learning."""

import gymnasium
import pettingzoo

from clans_env import clans_v0, clans_v1, events, records
from clans_env.actions import Action, AddExtra, Guess, Place, Reveal, decode_action, describe_action
from clans_env.agents.policy import Policy, PolicyWithMemory
from clans_env.agents.registry import load_policy
from clans_env.agents.text.replies import parse_move
from clans_env.agents.turns import Seat
from clans_env.batch import BatchEnv, BatchStep
from clans_env.deck import Deck
from clans_env.envs.opponents import OpponentPool
from clans_env.errors import IllegalActionError
from clans_env.game import Game
from clans_env.game.deck_file import load_deck
from clans_env.render.recollection import describe_observation
from clans_env.support.version import __version__
from clans_env.view import Card, Ending, Phase, Status, View, decode_observation

__all__ = [
    "Action",
    "AddExtra",
    "BatchEnv",
    "BatchStep",
    "Card",
    "Deck",
    "Ending",
    "Game",
    "Guess",
    "IllegalActionError",
    "OpponentPool",
    "Phase",
    "Place",
    "Policy",
    "PolicyWithMemory",
    "Reveal",
    "Seat",
    "Status",
    "View",
    "__version__",
    "clans_v0",
    "clans_v1",
    "decode_action",
    "decode_observation",
    "describe_action",
    "describe_observation",
    "events",
    "load_deck",
    "load_policy",
    "parse_move",
    "records",
]


def _show_in_notebook(shown: Game | records.Record) -> str:
    from clans_env.play.web.viewer import notebook_html

    return notebook_html(shown)


# The viewer is built on these two, so they are given their display from above.
Game._repr_html_ = records.Record._repr_html_ = _show_in_notebook  # type: ignore[attr-defined]

if hasattr(pettingzoo, "register"):  # new in 1.27
    pettingzoo.register("aec", "clans/clans-v0", entry_point="clans_env.clans_v0:env")
    pettingzoo.register("aec", "clans/clans-v1", entry_point="clans_env.clans_v1:env")
    pettingzoo.register("parallel", "clans/clans-v1", entry_point="clans_env.clans_v1:parallel_env")

for _version, _suffix in enumerate(["", "V1"]):
    gymnasium.register(
        f"Clans-v{_version}",
        entry_point=f"clans_env.envs.single:ClansEnv{_suffix}",
        vector_entry_point=f"clans_env.envs.vector:ClansVectorEnv{_suffix}",
        # It checks order and input itself, and a wrapper would hide `action_masks()`.
        order_enforce=False,
        disable_env_checker=True,
    )
