"""What a policy would do in the place of the seat to move."""

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.policy import HasBeliefs, HasValues, Policy, is_costly, offers, plays_at
from clans_env.agents.turns import Memory, Player, only_turn
from clans_env.batch.seated import SeatedGame
from clans_env.game import Game
from clans_env.game.narration import listing
from clans_env.spec.arrays import ByteRows
from clans_env.spec.game import CLAN_AT, MAX_CLANS, MAX_PLAYERS, MIN_PLAYERS, ROWS, VALUES
from clans_env.support.checks import brief, whole_number

DEFAULT_SAMPLES = 100
MAX_SAMPLES = 100_000
SHOWN = 3
MANY_EQUAL = "Many moves are about equally likely, and these are only a few of them."


class Adviser:
    """A policy's chance of each move: its own if it has `probabilities`, or else sampled."""

    def __init__(self, policy: Policy, seed: int, samples: int | None = None) -> None:
        self._player, self._seed = Player(policy, np.random.default_rng(seed)), seed
        if samples is None:
            samples = 1 if is_costly(policy) else DEFAULT_SAMPLES
        self._samples = whole_number("--samples", samples, 1, MAX_SAMPLES)
        self.has_values, self.has_beliefs = offers(policy, HasValues), offers(policy, HasBeliefs)

    @property
    def method(self) -> str:
        tries = f"{self._samples} tries" if self._samples > 1 else "1 try"
        return "exact odds" if self._player.exact else f"odds from {tries}"

    def probs(self, game: Game) -> NDArray[np.float64]:
        obs, mask, memory = self._turn(game)
        return np.asarray(self._player.probs(obs, mask, memory, self._samples)[0], np.float64)

    def value(self, game: Game) -> float | None:
        """Return the final reward that the policy expects for the seat to move, if it has one."""
        if not self.has_values:
            return None
        values = self._ask("values", game)
        if values.size != 1 or not np.isfinite(values).all():
            raise self._misfit("values", "a finite number for each turn")
        return float(values.item())

    def beliefs(self, game: Game) -> NDArray[np.float64] | None:
        """Return the policy's chances by clan, row and value, if it has any. Clans go by seat."""
        if not self.has_beliefs:
            return None
        cards = self._ask("beliefs", game)
        if cards.shape != (1, MAX_CLANS, ROWS, VALUES) or not (abs(cards - 0.5) < 0.501).all():
            raise self._misfit("beliefs", f"chances of shape (B, {MAX_CLANS}, {ROWS}, {VALUES})")
        return np.asarray(cards[0, np.argsort(CLAN_AT[game.num_players, game.to_move])].clip(0, 1))

    def follow(self, game: Game) -> None:
        """Let a policy with memory see a turn before it is played, advice or no advice."""
        if self._player.remembers:
            self._turn(game)
            self._player.choose_one(SeatedGame.of(game))

    def _ask(self, method: str, game: Game) -> NDArray[np.float64]:
        obs, _, memory = self._turn(game)
        more = {} if memory is None else {"memory": memory}
        answer = self._player.call(getattr(self._player.policy, method), obs, **more)
        return np.asarray(answer, np.float64)

    def _misfit(self, method: str, wanted: str) -> ValueError:
        return ValueError(f"{type(self._player.policy).__name__}.{method} must return {wanted}.")

    def _turn(self, game: Game) -> tuple[ByteRows, ByteRows, Memory]:
        # Seeded by the turn, so that asking twice gives one answer.
        self._player.rng = np.random.default_rng([self._seed, len(game.actions), 1])
        batch = SeatedGame.of(game)
        turn = only_turn(batch)
        return *batch.observe(*turn, self._player.env_version), self._player.recall(batch, *turn)


def check_suits(policy: Policy, label: str, players: int, what: str) -> None:
    """Refuse a policy for a game or a position, whose number of players no flag can change."""
    if not plays_at(policy, players):
        suited = [count for count in range(MIN_PLAYERS, MAX_PLAYERS + 1) if plays_at(policy, count)]
        raise ValueError(
            f"{brief(label)} plays only at {listing(suited, 'or')} players, but this {what} has "
            f"{players}. Choose another --policy, or another {what}."
        )


def likeliest(probs: NDArray[np.float64]) -> list[int]:
    return [
        action for action in np.argsort(-probs, kind="stable")[:SHOWN].tolist() if probs[action]
    ]


def many_equal(probs: NDArray[np.float64]) -> bool:
    """Say whether those shown are but a few of the moves that are half as likely as the first."""
    return int((probs >= probs.max() / 2).sum()) > 2 * SHOWN


def percent(chance: float) -> str:
    return " <1%" if 0 < chance <= 0.005 else f"{chance:4.0%}"
