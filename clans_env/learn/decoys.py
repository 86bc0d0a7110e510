"""Other hands that a mover might hold, for all that an onlooker knows. They measure its tells."""

import numpy as np

from clans_env.spec.arrays import ByteRows, Flags, Ints
from clans_env.spec.game import ROWS, VALUES
from clans_env.spec.observations import IS_FACE_DOWN, IS_FACE_UP, IS_ONE, IS_TAKEN_BACK

_OWN = ROWS * (IS_ONE + VALUES)  # an observation begins with the mover's slots
_FLAGS = np.eye(VALUES, dtype=np.int8)


class Decoys:
    """A second hand for each of `count` seats, drawn whatever its real one is.

    It changes in a round only to agree with a card that is shown, so it stays uniform among the
    possible hands, and a network with memory sees as steady a hand as it can.
    """

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._hands = self._draw(count)  # (count, 5): the value less 1 in each row, and in hand

    def show(self, seats: Ints, observations: ByteRows, placing: Flags) -> tuple[ByteRows, Flags]:
        """Return these seats' observations with their decoys in them, and which ones differ."""
        self._hands[seats[placing]] = self._draw(int(placing.sum()))
        own = observations[:, :_OWN].reshape(len(seats), ROWS, -1).copy()
        flags, face_down = own[..., IS_ONE:], own[..., IS_FACE_DOWN] == 1
        values, hands = flags.argmax(axis=2), self._hands[seats]
        shown = (own[..., IS_FACE_UP] | own[..., IS_TAKEN_BACK]) == 1
        for row in range(ROWS):  # swap each shown value into its row
            wrong = np.flatnonzero(shown[:, row] & (hands[:, row] != values[:, row]))
            places = (hands[wrong] == values[wrong, row, None]).argmax(axis=1)
            hands[wrong, places], hands[wrong, row] = hands[wrong, row], values[wrong, row]
        self._hands[seats] = hands
        flags[face_down] = _FLAGS[hands[:, :ROWS][face_down]]
        differs = (face_down & (hands[:, :ROWS] != values)).any(axis=1)
        return np.hstack([own.reshape(len(seats), _OWN), observations[:, _OWN:]]), differs

    def _draw(self, count: int) -> Ints:
        return self._rng.random((count, VALUES)).argsort(axis=1)
