"""Playing some of a match's deals: the unit of work that goes to a worker."""

import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.text.counts import Replies, listener
from clans_env.agents.turns import BadMoveError, Player, take_turns
from clans_env.arena import match as column
from clans_env.arena.luck.aivat import find_luck
from clans_env.arena.luck.replays import Series
from clans_env.arena.match import WHOLE_WIN, Match, Tally, deal_seeds, policy_rng
from clans_env.arena.stats.luck import summed
from clans_env.batch.seated import SeatedBatch
from clans_env.engine.jit.compiler import Kernel
from clans_env.engine.state import States
from clans_env.errors import PolicyError
from clans_env.game import Game
from clans_env.game.starts import first_game, next_game
from clans_env.spec.actions import GUESS, REVEAL
from clans_env.spec.arrays import ByteRows, Ints, Seeds
from clans_env.spec.game import BY_BACKPACKS, BY_COLLECTION
from clans_env.spec.rewards import SHARES

Shares: TypeAlias = Annotated[NDArray[np.uint16], np.uint16, 2]
Counts: TypeAlias = Annotated[NDArray[np.int64], np.int64, 2]

_SIXTIETHS = np.rint(SHARES * WHOLE_WIN).astype(np.uint16)


class Played(NamedTuple):
    tally: Tally
    actions: list[list[bytearray]]  # if asked for: by rotation and game, then by series


@dataclass(frozen=True)
class Chunk:
    """Deals `start` to `stop - 1` of a match. The outcome depends on these fields alone."""

    match: Match
    start: int
    stop: int
    keep_actions: bool = False

    def deals(self) -> Seeds:
        """Return them by series, and then by game of the series."""
        deals = deal_seeds(self.match.seed, self.match.players, self.start, self.stop)
        return deals.reshape(-1, self.match.series)

    def play(self) -> Played:
        match, deals, sides = self.match, self.deals(), len(self.match.sides)
        batch = SeatedBatch(match.ruleset, len(deals), match.series)
        moves = np.zeros(batch.size, np.int64)
        shares = np.zeros((match.series, sides, batch.size), np.uint16)
        tally, kept = played = Played(Tally(sides, deals.size, deals.size), [])
        players = [_Contestant(self, holder, moves) for holder in range(len(match.entrants))]
        start = match.ruleset.new_state()
        keeping = self.keep_actions or match.adjust_luck

        def count(holder: int, games: Ints, actions: Ints) -> None:
            _count_moves.run(games, actions, moves, tally.counts, min(holder, sides - 1))
            if keeping:
                for game, action in zip(games.tolist(), actions.tolist(), strict=True):
                    kept[-1][game].append(action)

        # One rotation at a time: two copies of a deal in one batch would give away its next cards.
        # For the same reason each begins new series, in which logs and memories are blank.
        for rotation in range(match.players):
            batch.holders[:] = match.seating(self.start, self.stop, rotation)
            for game in batch.deal_series(deals):
                moves[:] = 0
                if keeping:
                    kept.append([bytearray() for _ in deals])
                take_turns(batch, players, count)
                _count_endings.run(start, batch.states, batch.holders, shares[game], tally.counts)
        tally.shares[:] = shares.transpose(1, 2, 0).reshape(sides, -1)
        for holder, player in enumerate(players):
            tally.replies[min(holder, sides - 1)] += sum(player.replies, Replies())
        if match.adjust_luck:
            tally.luck += self._luck(played)
        return played if self.keep_actions else Played(tally, [])

    def replayed(self, played: Played) -> Iterator[Series]:
        """Yield the games again from their actions, by series and then by rotation."""
        match = self.match
        seatings = [match.seating(self.start, self.stop, turn) for turn in range(match.players)]
        for place, deals in enumerate(self.deals().tolist()):
            actions = (each[place] for each in played.actions)
            for seating in seatings:
                games: list[Game] = []
                for deal in deals:
                    games.append(
                        next_game(games[-1], deal)
                        if games
                        else first_game(match.ruleset, {}, deal, match.series)
                    )
                    for action in next(actions):
                        games[-1].step(action)
                yield Series(games, seating[place].tolist())

    def _luck(self, played: Played) -> bytes:
        match, field = self.match, [each.policy for each in self.match.entrants[1:]]
        rng = policy_rng(match.seed, match.players, self.start, len(match.entrants))  # nobody's
        luck = find_luck(self.replayed(played), field, rng, match.entrants[0].policy)
        return summed(luck, np.arange(len(luck)) // match.players).tobytes()


class _Contestant(Player):
    """A player whose failures name the deal and the move, so that they can be repeated."""

    def __init__(self, chunk: Chunk, holder: int, moves: Ints) -> None:
        match, self._entrant = chunk.match, chunk.match.entrants[holder]
        rng = policy_rng(match.seed, match.players, chunk.start, holder)
        super().__init__(self._entrant.policy, rng)
        self._chunk, self._moves = chunk, moves
        self._bad_move: BadMoveError | None = None
        self.replies: list[Replies] = []

    def choose(self, batch: SeatedBatch, games: Ints, seats: Ints) -> Ints:
        listening = listener.set(self.replies)
        try:
            return super().choose(batch, games, seats)
        except MemoryError as error:  # whoever asks last for memory need not have used it up
            error.add_note(f"It ran out while {self._entrant.name!r} played {len(games):,} turns.")
            raise
        except (Exception, SystemExit) as error:
            # A policy that asks another may pass on that one's bad move, in games of its own.
            if (bad := self._bad_move) is None or error is not bad:
                raise self._failure(batch, games, "raised an error", described(error)) from error
            fault = "returned a bad answer" if bad.game is None else "chose an illegal action"
            games = games if bad.game is None else np.array([bad.game])
            raise self._failure(batch, games, fault, bad.cause) from None
        finally:
            listener.reset(listening)

    def _blame(self, cause: object, game: int | None = None) -> BadMoveError:
        self._bad_move = super()._blame(cause, game)
        return self._bad_move

    def _failure(self, batch: SeatedBatch, games: Ints, fault: str, detail: str) -> PolicyError:
        repeats = self._fails(batch, games)
        while repeats and len(games) > 1:  # narrow a batch down to one turn that fails by itself
            halves = (half for half in np.array_split(games, 2) if self._fails(batch, half))
            if (half := next(halves, None)) is None:
                break
            games = half
        game, state = games[0], batch.states[games[0]]
        others = f", or in another turn of that batch of {len(games)}" * (len(games) > 1)
        if not repeats or (len(games) > 1 and not self._fails(batch, games)):
            others += ". It did not always fail when asked again, so the fault comes and goes"
        elif len(games) > 1:
            others += ", which fails only as a whole"
        series = self._chunk.match.series
        nth = series - 1 - int(batch.games_after()[game])
        within = f" (game {nth + 1} of its series)" * (series > 1)
        opening = self._chunk.match.ruleset.position
        position = f", position={repr(opening.name) if opening.name else '...'}" if opening else ""
        return PolicyError(
            f"The policy {self._entrant.name!r} {fault} at move {self._moves[game] + 1} of deal "
            f"{self._chunk.start + game * series + nth}{within}, in seat {state['to_move']} of "
            f"Game({state['num_players']}, seed={self._chunk.deals()[game, nth]}{position})"
            f"{others}. {detail}"
        )

    def _fails(self, batch: SeatedBatch, games: Ints) -> bool:
        try:
            super().choose(batch, games, batch.states["to_move"][games].astype(np.int64))
        except (Exception, SystemExit):
            return True
        return False


def described(error: BaseException) -> str:
    """Say what was raised, and where."""
    where = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({where.filename}, line {where.lineno})"


@Kernel
def _count_moves(games: Ints, actions: Ints, moves: Ints, counts: Counts, side: int) -> None:
    guesses = 0
    for place in range(len(games)):
        moves[games[place]] += 1
        guesses += (actions[place] >= GUESS) & (actions[place] < REVEAL)
    counts[side, column.GUESSES] += guesses
    counts[side, column.MOVES] += len(games)


@Kernel
def _count_endings(
    start: States, states: States, holders: ByteRows, shares: Shares, counts: Counts
) -> None:
    """A position's `start` has backpacks and rounds that nobody played for."""
    earlier_rounds = max(int(start[0].round) - 1, 0)
    for game in range(len(states)):
        state = states[game]
        how = column.TRUNCATED
        how = column.WON_BY_BACKPACKS if state.ending == BY_BACKPACKS else how
        how = column.WON_BY_COLLECTION if state.ending == BY_COLLECTION else how
        for seat in range(state.num_players):
            side = min(holders[game, seat], len(counts) - 1)
            share = _SIXTIETHS[state.num_players, state.winners, seat]
            shares[side, game] += share
            counts[side, how] += share
            counts[side, column.HITS] += state.backpacks[seat] - start[0].backpacks[seat]
            counts[side, column.ROUNDS] += int(state.round) - earlier_rounds
