"""What OpenSpiel shows of a state, as tensors and strings.

An information-state string has two lines: the public history, and then the player's own placements,
one a round.

    f0 t0 t1 t2 t3 t4 x0 p0 p1 p2 g103=5
    clan 2: 1234

Here seat 0 is first (`f0`), treasures of types 0 to 4 are turned up (`t4`), the extra goes to row 0
(`x0`), and the clans place (`p1`). `g103=5` guesses that clan 1's card in row 0 is a 3, and it is a
5. `r2=4` would turn up the mover's own 4 in row 2, and `/` resolves the rows.
"""

import math

import numpy as np
import pyspiel

from clans_env.engine.observation import FULL_SIGHT, OWN_SIGHT, PUBLIC_SIGHT
from clans_env.integrations.openspiel.state import ClansState
from clans_env.spec.game import ROWS
from clans_env.spec.observations import LAYOUTS, SIZES

_SIGHTS = {
    pyspiel.PrivateInfoType.NONE: PUBLIC_SIGHT,
    pyspiel.PrivateInfoType.SINGLE_PLAYER: OWN_SIGHT,
    pyspiel.PrivateInfoType.ALL_PLAYERS: FULL_SIGHT,
}


class ClansObserver:
    """The table or, with perfect recall, the history: whole as a string, and as version 1's log."""

    def __init__(self, kind: pyspiel.IIGObservationType, env_version: int) -> None:
        self._sight, self._recalls = _SIGHTS[kind.private_info], kind.perfect_recall
        self._version = int(self._recalls)
        self.tensor, self.dict = None, {}
        if self._version <= env_version:
            self.tensor, layout = np.zeros(SIZES[self._version], np.float32), LAYOUTS[self._version]
            ends = np.cumsum([math.prod(field.shape) for field in layout])
            for field, part in zip(layout, np.split(self.tensor, ends[:-1]), strict=True):
                self.dict[field.name] = part.reshape(field.shape or 1)

    def set_from(self, state: ClansState, player: int) -> None:
        if self.tensor is not None:
            seat = state._check_seat(player)
            # A public or all-seeing observation is the same for everyone, so it is seat 0's.
            seat = seat if self._sight == OWN_SIGHT else 0
            self.tensor[:] = state.look(seat, self._version, self._sight)[0]

    def string_from(self, state: ClansState, player: int) -> str:
        if self._recalls:
            return state._recall(state._check_seat(player), self._sight)
        self.set_from(state, player)
        return "\n".join(f"{name} {part.astype(int).tolist()}" for name, part in self.dict.items())


class PrivateObserver:
    """The placements of the clans in sight and nothing else: this round's, or every round's."""

    def __init__(self, kind: pyspiel.IIGObservationType) -> None:
        self._sight = _SIGHTS[kind.private_info]
        self._cards = np.zeros((self._sight, ROWS), np.float32)
        self.tensor = None if kind.perfect_recall else self._cards.ravel()
        self.dict = {} if kind.perfect_recall else {"cards": self._cards}

    def set_from(self, state: ClansState, player: int) -> None:
        clans = state._in_sight(state._check_seat(player), self._sight)
        self._cards[: len(clans)] = state._states["cards"][0, clans]

    def string_from(self, state: ClansState, player: int) -> str:
        seat = state._check_seat(player)
        if self.tensor is None:
            return "\n".join(state._secrets(seat, self._sight))
        cards = state._states["cards"][0]
        return "\n".join(
            f"clan {c}: {''.join(map(str, cards[c]))}" for c in state._in_sight(seat, self._sight)
        )
