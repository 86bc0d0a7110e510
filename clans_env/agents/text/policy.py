"""A policy made of any function from a prompt to a reply."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.agents.policy import check_memory, check_turns
from clans_env.agents.text import prompts
from clans_env.agents.text.counts import Replies, listener
from clans_env.agents.text.replies import find_move
from clans_env.deck import Deck
from clans_env.render.recollection import Recollection
from clans_env.spec.arrays import Ints
from clans_env.support.checks import brief, whole_number

DEFAULT_ROUNDS, MAX_ROUNDS = 10, 1000
_TRIES = 2
_QUOTED = 200  # characters from the end of an invalid reply

_counting = threading.Lock()  # not on the policy, which must pickle


class TextPolicy:
    """Asks `reply` for each move, with the rules, up to `rounds` past rounds and the table.

    After an invalid reply it asks once more, with the reason, and then plays a random legal move.
    `replies` counts all that in this process. `deck` gives the names of a deck of your own.
    `costly=False` lets exploiters and hints ask it thousands of questions to learn how it plays.
    """

    env_version = 1
    repeatable = False  # so the arena spends no replies on a fingerprint

    def __init__(
        self,
        reply: Callable[[str], str],
        rounds: int = DEFAULT_ROUNDS,
        deck: Deck | None = None,
        costly: bool = True,
    ) -> None:
        if not callable(reply):
            raise ValueError(f"reply must be a function from text to text, not {brief(reply)}.")
        self._reply, self._deck = reply, deck
        self._rounds = whole_number("rounds", rounds, 0, MAX_ROUNDS)
        self.costly, self.replies = costly, Replies()
        name = getattr(reply, "__qualname__", type(reply).__qualname__)
        self._made_with = f"reply={name}, rounds={self._rounds}, deck={deck}"

    def initial_memory(self, count: int) -> NDArray[np.object_]:
        """A seat's memory is a tuple of past rounds, in words."""
        memory = np.empty(count, object)
        memory.fill(())
        return memory

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        """Play with no memory, and so with only the last round for history."""
        obs, masks = check_turns(observations, action_masks, self.env_version)
        return self.step(obs, masks, self.initial_memory(len(obs)), rng)[0]

    def step(
        self,
        observations: ArrayLike,
        action_masks: ArrayLike,
        memory: NDArray[np.object_],
        rng: np.random.Generator,
    ) -> tuple[Ints, NDArray[np.object_]]:
        obs, masks = check_turns(observations, action_masks, self.env_version)
        memory = check_memory(memory, self.initial_memory(0), len(obs)).copy()
        actions = np.zeros(len(obs), np.int64)
        # Drawn for every turn, so that one turn's replies never change another's fallback.
        for turn, uniform in enumerate(rng.random(len(obs))):
            recollection, past = Recollection(obs[turn], deck=self._deck), memory[turn]
            if (last := recollection.last_round()) and self._rounds and past[-1:] != (last,):
                memory[turn] = past = (*past, last)[-self._rounds :]
            legal = np.flatnonzero(masks[turn]).tolist()
            action = self._ask(recollection, past, legal) if len(legal) > 1 else None
            if legal:
                actions[turn] = legal[int(uniform * len(legal))] if action is None else action
        return actions, memory

    def _ask(self, now: Recollection, past: tuple[str, ...], legal: list[int]) -> int | None:
        question = prompts.question(legal)
        prompt = "\n\n".join([prompts.rules(now.view), *past, now.present(), question])
        for invalid in range(_TRIES):
            reply = self._text(prompt)
            try:
                action = find_move(reply, legal, now.view.num_players, seat=0).id
            except ValueError as error:
                prompt += f"\n\nYour reply ended: {reply[-_QUOTED:]!r}\nThat was invalid. {error}"
                prompt += f"\n\n{question}"
            else:
                self._count(Replies(invalid + 1, invalid))
                return action
        self._count(Replies(_TRIES, _TRIES, 1))
        return None

    def _text(self, prompt: str) -> str:
        reply: object = self._reply(prompt)
        if reply is not None and not isinstance(reply, str):  # services give None for a refusal
            raise TypeError(f"reply must return the model's text, not {brief(reply)}.")
        return reply or ""

    def _count(self, replies: Replies) -> None:
        with _counting:
            self.replies += replies
        if (heard := listener.get()) is not None:
            heard.append(replies)
