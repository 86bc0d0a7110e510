"""The race for backpacks, solved as if there were no treasures and every hand were uniform."""

from functools import cache

import numpy as np

from clans_env.agents.duelist.nodes import PLAYERS, Array
from clans_env.spec.game import BACKPACKS_TO_WIN, ROWS

GOAL = int(BACKPACKS_TO_WIN[PLAYERS])
# The mover's reward, and each side's chance to end the race in this round. Then, for a guess at
# the other player and at the virtual clan: what it loses against the best, and what a hit adds.
REWARD, WINS_NOW, LOSES_NOW, REGRETS, STAKES, COLUMNS = 0, 1, 2, 3, 5, 7
_ROUNDS = 16  # hardly a race lasts longer


@cache
def race_table() -> Array:
    """Return those by the three clans' hidden cards, whether the mover is first, and backpacks."""
    sizes = (ROWS + 1,) * 3
    table = np.zeros((*sizes, 2, GOAL + 1, GOAL + 1, COLUMNS), np.float32)
    for _ in range(_ROUNDS):
        next_round = table[ROWS, ROWS, ROWS, 1, ..., REWARD]
        table[0, 0, 0, ..., REWARD] = next_round, -next_round.T
        for own, other, virtual in sorted(np.ndindex(sizes), key=sum):
            now, guesses = table[own, other, virtual], {}
            for target, hidden in enumerate((other, virtual)):
                if hidden:
                    miss = _turned(table[other - (not target), own, virtual - target])
                    gain = np.roll(miss, -1, axis=1) - miss
                    guesses[target] = miss + gain / (hidden + 1)
                    now[..., STAKES + target] = gain[..., REWARD]
            if guesses:
                first, last = guesses[min(guesses)], guesses[max(guesses)]
                now[..., :REGRETS] = np.where(first[..., :1] > last[..., :1], first, last)
                for target, outlook in guesses.items():
                    now[..., REGRETS + target] = now[..., REWARD] - outlook[..., REWARD]
            elif own:
                now[..., :REGRETS] = _turned(table[0, own - 1, 0])
            now[:, :, GOAL, :REGRETS] = -1, 0, 1
    return table


def _turned(theirs: Array) -> Array:
    """See the other player's outlook, by first player and backpacks, from the mover's side."""
    signs = np.array([-1, 1, 1], np.float32)
    return theirs[::-1].swapaxes(1, 2)[..., [REWARD, LOSES_NOW, WINS_NOW]] * signs
