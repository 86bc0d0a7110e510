"""How a policy can be read: what its placements and guesses give away, and its plainest habits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.exploit.beliefs import Beliefs
from clans_env.agents.policy import Policy
from clans_env.agents.registry import load_policy
from clans_env.agents.turns import Player, take_turns
from clans_env.arena.statistics import Z95
from clans_env.batch.seated import SeatedBatch
from clans_env.engine.actions import GUESS, GUESSES, PLACE, PLACEMENTS, REVEAL
from clans_env.engine.jit.compiler import ByteRows, Ints
from clans_env.engine.observation import FULL_SIGHT, IS_FACE_DOWN, IS_ONE
from clans_env.engine.rules import SET_TO_WIN
from clans_env.engine.state import ROWS, VALUES
from clans_env.game.ruleset import RuleSet, draw_deals
from clans_env.view import decode_observation

MOST_TELLS = 4
_BELIEF_BYTES = 2**26  # at once. Beliefs about a recurrent network take megabytes a game.
# Some 150 habits are tested, on moves that are not independent, so the bar is high.
_CLEAR_ERRORS, _CLEAR_GAP = 4.5, 0.03
_ALL_VALUES = np.arange(1, VALUES + 1)
_HIGH_AND_LOW = {"a 4 or 5": _ALL_VALUES >= 4, "a 1 or 2": _ALL_VALUES <= 2}
_KINDS = _HIGH_AND_LOW | {f"a {value}": value == _ALL_VALUES for value in _ALL_VALUES}


@dataclass(frozen=True)
class HitRate:
    rate: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Tell:
    """A habit that holds in the part `rate` of `cases`, where chance would give `expected`."""

    habit: str
    rate: float
    expected: float
    cases: int

    def __str__(self) -> str:
        return f"{self.habit} in {self.rate:.0%} of cases ({self.expected:.0%} by chance)."


@dataclass(frozen=True)
class Reading:
    """How often the likeliest guess at the policy's cards is right, with ever more to go on."""

    games: int
    by_counting: HitRate
    by_placements: HitRate
    by_guesses: HitRate
    tells: tuple[Tell, ...]

    def __str__(self) -> str:
        rows = {
            "counting cards alone": self.by_counting,
            "with its placement odds": self.by_placements,
            "with its guesses too": self.by_guesses,
        }
        return "\n".join(
            [
                f"How often the likeliest guess at its cards is right, in {self.games:,} games:",
                *(
                    f"  {how:24} {hits.rate:.3f} [{hits.ci95[0]:.3f}, {hits.ci95[1]:.3f}]"
                    for how, hits in rows.items()
                ),
                "Its plainest tells:" if self.tells else "It showed none of the tells looked for.",
                *(f"  {tell}" for tell in self.tells),
            ]
        )


def read(
    target: Policy, model: Policy, ruleset: RuleSet, games: int, samples: int, seed: int
) -> Reading:
    """Watch games of the champion against `target`, with beliefs that follow `model`."""
    deals, *rngs = np.random.default_rng(seed).spawn(4)
    size = max(1, _BELIEF_BYTES // Beliefs(model).initial_memory(1).nbytes)
    seats, moves, hits, turns = np.arange(ruleset.num_players), [], [], []
    for part in np.array_split(np.arange(games), -(-games // size)):
        batch = SeatedBatch(ruleset, len(part))
        batch.holders[:] = seats != part[:, None] % len(seats)
        batch.deal(np.arange(batch.size), draw_deals(deals, batch.size))
        onlooker = _Onlooker(model, samples, batch.size, rngs[0], rngs[1])
        watched = _Watched(target, rngs[2])
        take_turns(batch, [onlooker, watched])
        moves += watched.moves
        hits.append(onlooker.hits)
        turns.append(onlooker.turns)
    seen, actions = map(np.concatenate, zip(*moves, strict=True))
    counting, placements, guesses = (_hit_rate(each, np.hstack(turns)) for each in np.hstack(hits))
    return Reading(games, counting, placements, guesses, _plainest(_habits(seen, actions)))


class _Watched(Player):
    def __init__(self, policy: Policy, rng: np.random.Generator) -> None:
        super().__init__(policy, rng)
        self.moves: list[tuple[ByteRows, Ints]] = []

    def choose(self, batch: SeatedBatch, games: Ints, seats: Ints) -> Ints:
        actions = super().choose(batch, games, seats)
        self.moves.append((batch.observe(games, seats)[0], actions))
        return actions


class _Onlooker(Player):
    """Plays as the champion, and notes at each turn whether the likeliest guess would hit."""

    def __init__(
        self,
        model: Policy,
        samples: int,
        games: int,
        rng: np.random.Generator,
        luck: np.random.Generator,
    ) -> None:
        super().__init__(load_policy("champion"), rng)
        self._beliefs = [Beliefs(model, samples, guesses) for guesses in (False, True)]
        self._memories = [beliefs.initial_memory(games) for beliefs in self._beliefs]
        self._luck, self.hits, self.turns = luck, np.zeros((3, games)), np.zeros(games)

    def choose(self, batch: SeatedBatch, games: Ints, seats: Ints) -> Ints:
        seen, masks = batch.observe(games, seats, 1)
        opponents = slice(1, batch.ruleset.num_players)
        slots = decode_observation(batch.observe(games, seats, sight=FULL_SIGHT)[0]).slots
        hidden = slots[:, opponents, :, IS_FACE_DOWN, None]
        hidden = hidden * masks[:, None, None, GUESS:REVEAL].max(axis=3, keepdims=True)
        odds = [_by_counting(slots[:, opponents])[:, :, None]]
        for beliefs, memory in zip(self._beliefs, self._memories, strict=True):
            memory[games] = beliefs.update(seen, memory[games], self._luck)
            odds.append(beliefs.cards(memory[games])[:, opponents])
        guessing = hidden.any(axis=(1, 2, 3))
        self.turns[games] += guessing
        for hits, each in zip(self.hits, odds, strict=True):
            chances = (each * hidden).reshape(len(games), -1)
            likeliest = chances >= chances.max(axis=1, keepdims=True) - 1e-9
            right = slots[:, opponents, :, IS_ONE:].reshape(len(games), -1)
            hits[games] += guessing * (likeliest * right).sum(axis=1) / likeliest.sum(axis=1)
        return super().choose(batch, games, seats)


def _by_counting(slots: NDArray[Any]) -> NDArray[Any]:
    """Return the odds of each value for a clan's hidden cards, from its slots by row."""
    shown = (slots[..., IS_ONE:] * (1 - slots[..., IS_FACE_DOWN, None])).sum(axis=-2)
    odds: NDArray[Any] = (1 - shown) / (VALUES - shown.sum(axis=-1, keepdims=True))
    return odds


def _hit_rate(hits: NDArray[Any], turns: NDArray[Any]) -> HitRate:
    """A game's turns are not independent, so the interval counts games."""
    total = max(turns.sum(), 1)
    rate = float(hits.sum() / total)
    margin = float(Z95 * np.linalg.norm(hits - rate * turns) / total)
    return HitRate(rate, (max(rate - margin, 0), min(rate + margin, 1)))


# Words for a card, whether each case has one, its value, what counting expects, and kinds of value.
_Habit = tuple[str, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]


def _habits(observations: ByteRows, actions: Ints) -> Iterator[_Habit]:
    placing = (actions >= PLACE) & (actions < GUESS)
    seen = decode_observation(observations[placing])
    hands = PLACEMENTS[actions[placing] - PLACE].astype(np.int64)
    each, always = np.arange(len(hands)), np.ones(len(hands), bool)
    even = np.full((len(hands), VALUES), 1 / VALUES)
    yield (
        "The card that it keeps in hand is",
        always,
        _ALL_VALUES.sum() - hands.sum(axis=1),
        even,
        _KINDS,
    )
    sizes = seen.rows.sum(axis=2)
    sets = (seen.collections[:, :, None] + seen.rows[:, None] >= SET_TO_WIN).any(axis=3)
    for words, rows in {
        "the row with the most treasures": sizes == sizes.max(axis=1, keepdims=True),
        "a row that would complete its set": sets[:, 0],
        "a row that would complete only a rival's set": sets[:, 1:].any(axis=1) & ~sets[:, 0],
        **{f"row {row}": np.eye(ROWS, dtype=bool)[[row] * len(hands)] for row in range(ROWS)},
    }.items():
        cards = hands[each, rows.argmax(axis=1)]
        yield f"Its card in {words} is", rows.sum(axis=1) == 1, cards, even, _KINDS

    guessing = (actions >= GUESS) & (actions < REVEAL)
    own = decode_observation(observations[guessing]).slots[:, 0]
    _, rows, named = GUESSES[actions[guessing] - GUESS].T.astype(np.int64)
    each, counted = np.arange(len(own)), _by_counting(own)
    hands, hidden = own[..., IS_ONE:] @ _ALL_VALUES, own[..., IS_FACE_DOWN] == 1
    same = {"the value that it names": named[:, None] == _ALL_VALUES}
    near = {"lower than the value that it names": named[:, None] > _ALL_VALUES}
    words = "Where it guesses in a row, its own hidden card there is"
    yield words, hidden[each, rows], hands[each, rows], counted, _KINDS
    yield words, hidden[each, rows], hands[each, rows], counted, same | near
    for row in range(ROWS):
        words = f"When it guesses in another row, its own hidden card in row {row} is"
        yield words, hidden[:, row] & (rows != row), hands[:, row], counted, same
    kept = _ALL_VALUES.sum() - hands.sum(axis=1)
    yield "When it guesses, the card in its hand is", hidden.any(axis=1), kept, counted, same


def _plainest(habits: Iterator[_Habit]) -> tuple[Tell, ...]:
    """Keep the clearest kind of value for each card, and the clearest cards."""
    found = []
    for words, applies, values, odds, kinds in habits:
        options = []
        for kind, members in kinds.items():
            members = np.broadcast_to(members, odds.shape)
            holds = members[np.arange(len(values)), values - 1][applies]
            chances = (odds * members).sum(axis=1)[applies]
            errors = (holds - chances).sum() / np.sqrt((chances * (1 - chances)).sum() + 1)
            if abs(errors) > _CLEAR_ERRORS and abs(holds.mean() - chances.mean()) > _CLEAR_GAP:
                tell = Tell(
                    f"{words} {kind}", float(holds.mean()), float(chances.mean()), len(holds)
                )
                options.append((abs(errors), tell))
        found += sorted(options, key=lambda option: option[0])[-1:]
    return tuple(tell for _, tell in sorted(found, key=lambda option: -option[0])[:MOST_TELLS])
