"""A bot with memory, which catches an opponent that repeats its placements.

From this folder, `clans arena remembering_bot:Remembers --field champion --series 3` measures it.
"""

import numpy as np

from clans_env import Guess, Place, Reveal, decode_observation, load_policy
from clans_env.arena import evaluate

COUNTER = load_policy("counter")
GUESSES = slice(Guess(1, 0, 1).id, Reveal(0).id)  # by offset, row and value


class Remembers:
    """Names the value that a player last showed at a row, and otherwise plays as `counter` does."""

    def initial_memory(self, count):
        return np.zeros((count, 4, 4, 5), np.int8)  # a flag for each offset, row and value

    def step(self, observations, action_masks, memory, rng):
        seen = decode_observation(observations)
        for slots in (seen.last_slots, seen.slots):
            shown = slots[:, 1:, :, 3:]
            memory = np.where(shown.any(axis=3, keepdims=True), shown, memory)
        memory[seen.num_players[:, 0] == 1, 1] = 0  # at two players, the virtual clan has no habits
        hunches = memory.reshape(len(memory), -1) * action_masks[:, GUESSES]
        usual = COUNTER.act(observations, action_masks, rng)
        return np.where(hunches.any(axis=1), GUESSES.start + hunches.argmax(axis=1), usual), memory


class Stubborn:
    """Always lays the same cards."""

    def act(self, observations, action_masks, rng):
        same = Place([5, 4, 3, 2]).id
        return np.where(action_masks[:, same], same, COUNTER.act(observations, action_masks, rng))


if __name__ == "__main__":
    result = evaluate(Remembers(), Stubborn(), num_players=2, games=3000, series=3)
    print(result, result.share_by_game, sep="\n")
