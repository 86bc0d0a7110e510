"""What each sequence earns against a plan, and the best response to that."""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.endgames.tables import Fits
from clans_env.endgames.tree import Held, Tree, in_parts
from clans_env.engine.jit.compiler import Kernel
from clans_env.spec.arrays import Flags, Floats, Ints
from clans_env.spec.rewards import REWARDS

_Rewards: TypeAlias = Annotated[NDArray[np.float64], np.float64, 2]  # by winners and seat


def payoffs(tree: Tree, plan: Floats) -> Floats:
    """Return the rewards of the games in which each sequence is its seat's last.

    Each counts by the chance that the other clans lead to it, so a seat's expected reward is the
    sum of these times its own plan.
    """
    earned, rewards = np.zeros(tree.size), REWARDS[tree.players, :, : tree.players].copy()
    for turn, lines, held in tree.parts():
        seat, tables, reach = turn.layer.seat, turn.tables[lines], np.empty(held.shape[1])
        firsts, columns, fits, winners = turn.layer.endings
        _add_endings.run(
            seat, tables, held, firsts, columns, fits, winners, rewards, plan, reach, earned
        )
    return earned


@Kernel
def _add_endings(
    mover: int,
    tables: Ints,
    held: Held,
    firsts: Ints,
    columns: Ints,
    fits: Fits,
    winners: Ints,
    rewards: _Rewards,
    plan: Floats,
    reach: Floats,
    earned: Floats,
) -> None:
    """A game's result is public, and hands are independent, so no deals need be listed."""
    for line in range(len(tables)):
        for step in range(firsts[tables[line]], firsts[tables[line] + 1]):
            for clan in range(len(reach)):
                column, total = columns[step] * (clan == mover), 0.0
                for place in range(held.shape[2]):
                    if fits[step, clan, place]:
                        total += plan[held[line, clan, place] + column]
                reach[clan] = total
            for seat in range(rewards.shape[1]):
                column, reward = columns[step] * (seat == mover), rewards[winners[step], seat]
                for clan in range(len(reach)):
                    reward *= reach[clan] if clan != seat else 1.0
                for place in range(held.shape[2] if reward else 0):
                    if fits[step, seat, place]:
                        earned[held[line, seat, place] + column] += reward


def best_responses(tree: Tree, plan: Floats, among: Flags | None = None) -> tuple[Floats, Flags]:
    """Return the most that each seat can expect if the others keep to `plan`, and its choices.

    Those flag a sequence in every information state. Pass them as `among` to hold seats to them.
    """
    values, chosen = payoffs(tree, plan), np.zeros(tree.size, bool)
    for turn in reversed(tree.turns):
        for states in in_parts(np.arange(len(turn.parents))):
            allowed = turn.actions(states) >= 0 if among is None else turn.rows(among)[states]
            options = np.where(allowed, turn.rows(values)[states], -np.inf)
            turn.rows(chosen)[states, options.argmax(axis=1)] = True
            np.add.at(values, turn.parents[states], options.max(axis=1))
    seats = slice(1, 1 + tree.players)
    return values[seats] * plan[seats], chosen
