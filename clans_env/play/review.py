"""Looking back at recorded games: which to look at, and what a policy makes of one.

Results hold only numbers, text and tuples, so `dataclasses.asdict` makes JSON of them. Seats and
clans are numbered as in `View`, and a chance runs from 0 to 1.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from clans_env.agents.duelist.policy import DuelistPolicy
from clans_env.agents.policy import Policy, check_players
from clans_env.batch.seated import SeatedBatch, SeatedGame
from clans_env.game import Game
from clans_env.game.replay import known_actions, replay
from clans_env.game.ruleset import check_seed
from clans_env.play.advice import Adviser, likeliest, many_equal
from clans_env.play.playouts import (
    Chances,
    Choice,
    DuelistJudge,
    Judge,
    cards_of,
    chance_of,
    counted_hands,
    fitted_hands,
    pooled,
)
from clans_env.play.typed_moves import in_words
from clans_env.records.format import Record
from clans_env.spec.game import FACE_DOWN, MAX_CLANS, ROWS
from clans_env.support.checks import brief, folded
from clans_env.view import Ending, Phase

ENDINGS = (*(ending.name.lower() for ending in Ending), "unfinished")

# Every move gets a first look, and each seat some second looks. Only those confirm a cost, or moves
# that were merely unlucky in their first playouts would head the list.
FIRST_LOOK, SECOND_LOOKS = 48, 12
SECOND_LOOK = {2: 320, 3: 224, 4: 160, 5: 128}  # by players, since playouts grow longer
COSTLIEST, LEAST_COST = 3, 0.015
_DIGITS = 4


@dataclass(frozen=True)
class Summary:
    """One line in a list of games."""

    number: int  # in its file, from 1
    num_players: int
    players: tuple[str, ...] | None
    ending: str  # one of ENDINGS
    winners: tuple[int, ...]
    rounds: int
    moves: int


@dataclass(frozen=True)
class Option:
    """A move, and the policy's chance of making it."""

    action: int
    words: str
    prob: float


@dataclass(frozen=True)
class Belief:
    """The chances that a face-down card is a 1, a 2 and so on."""

    clan: int
    row: int
    chances: tuple[float, ...]


@dataclass(frozen=True)
class MoveReview:
    """A move as its mover saw it. So all but the first four fields are that seat's secrets."""

    index: int  # in `Game.actions`
    round: int
    phase: str
    seat: int
    played: Option
    best: tuple[Option, ...]  # the policy's likeliest moves
    many_equal: bool  # whether many others are about as likely
    beliefs: tuple[Belief, ...]  # about the other clans' face-down cards, before the move
    value: float | None  # the mover's chance to win by the policy's own `values`, if it has them
    chance: float  # the mover's chance to win with this move, before its outcome was known
    cost: float  # the chance with the policy's mix of moves, less `chance`. It may be negative
    margin: float  # of `cost`: 95% for the luck of playouts, or else the values' typical error
    verdict: str  # "costly" if that is confirmed, "harmless" if it is ruled out, or "uncertain"


@dataclass(frozen=True)
class Review:
    moves: tuple[MoveReview, ...]
    # By step of `replay`, then seat: `curve[i]` is before move i, and the last is the end. It
    # rests on public facts alone, so it suits any viewpoint.
    curve: tuple[tuple[float, ...], ...]
    costliest: tuple[int, ...]  # indices of the moves that clearly cost most, worst first
    sources: dict[str, str]  # where each kind of figure comes from


def list_games(
    records: Iterable[Record],
    player: str | None = None,
    lost: bool = False,
    ending: str | None = None,
) -> Iterator[Summary]:
    """Summarise the games that pass the filters of `select`."""
    summaries = (summarise(number, record) for number, record in enumerate(records, 1))
    return select(summaries, player, lost, ending)


def summarise(number: int, record: Record) -> Summary:
    game = record.game
    ending = game.ending.name.lower() if game.ending else ENDINGS[-1]
    return Summary(
        number,
        game.num_players,
        record.players,
        ending,
        game.winners,
        game.round,
        len(known_actions(game)),
    )


def select(
    games: Iterable[Summary],
    player: str | None = None,
    lost: bool = False,
    ending: str | None = None,
) -> Iterator[Summary]:
    """Keep the games in which `player` sat, that it `lost`, and that had this `ending`.

    A player is a name in any case, or a seat's number. It lost if only others won.
    """
    if lost and player is None:
        raise ValueError("Every game has a loser. Name the player whose losses you want.")
    if ending is not None and folded(ending) not in ENDINGS:
        raise ValueError(f"{brief(ending)} is no ending. Choose one of {', '.join(ENDINGS)}.")

    def passes(game: Summary) -> bool:
        if ending is not None and game.ending != folded(ending):
            return False
        if player is None:
            return True
        seats = _seats_of(player, game)
        return bool(seats) and not (lost and (not game.winners or seats & {*game.winners}))

    return filter(passes, games)


def _seats_of(player: str, game: Summary) -> set[int]:
    wanted = folded(player)
    named = {seat for seat, name in enumerate(game.players or ()) if folded(name) == wanted}
    return named or {seat for seat in range(game.num_players) if str(seat) == wanted}


def review(
    game: Game,
    policy: Policy,
    seed: int = 0,
    samples: int | None = None,
    seat: int | None = None,
) -> Review:
    """Go through a game with a policy. `samples` is for one that has no `probabilities`.

    A move's cost never depends on a card that its mover could not see, nor on what happened next.
    With `seat`, the costliest moves are sought among that seat's alone.
    """
    seed = check_seed(seed)
    check_players(policy, game.num_players)
    exact = isinstance(policy, DuelistPolicy)  # so that a second look would see the same

    def judge(index: int, use: int) -> Judge | DuelistJudge:
        if isinstance(policy, DuelistPolicy):
            return DuelistJudge(policy)
        return Judge(np.random.default_rng([seed, index, 2, use]))

    adviser, actions = Adviser(policy, seed, samples), game.actions
    moves, choices, curve, previous = [], [], [], None
    for index, now in enumerate(replay(game)):
        # Players place unseen, as if at once, so each is judged from where the first one stood.
        if not now.phase == previous == Phase.PLACEMENT:
            table = SeatedGame.of(now).copy(np.zeros(1, np.int64))
            standing = _rounded(judge(index, 0).standing(table))
        previous = now.phase
        curve.append(standing)
        if index < len(actions):
            move, choice = _consider(adviser, now, table, index, actions[index])
            moves.append(_weighed(move, judge(index, 1).weigh(choice, FIRST_LOOK), exact))
            choices.append(choice)
            adviser.follow(now)

    def second_look(index: int, earlier: int) -> Chances:
        return judge(index, 2 + earlier).weigh(choices[index], SECOND_LOOK[game.num_players])

    for mover in range(game.num_players):
        if not exact and seat in (None, mover):
            for move in _looked_at_again([m for m in moves if m.seat == mover], second_look):
                moves[move.index] = move
    ranked = sorted(moves, key=lambda move: -move.cost)
    costliest = [move.index for move in ranked if move.verdict == "costly"]
    sources = _sources(adviser, judge(0, 0))
    return Review(tuple(moves), tuple(curve), tuple(costliest[:COSTLIEST]), sources)


def _consider(
    adviser: Adviser, game: Game, table: SeatedBatch, index: int, played: int
) -> tuple[MoveReview, Choice]:
    """Ask the policy about the turn. The move is yet to be weighed."""
    seat, now = game.to_move or 0, SeatedGame.of(game)
    probs, value, cards = adviser.probs(game), adviser.value(game), adviser.beliefs(game)
    hands = counted_hands(now, seat)
    if cards is None:
        cards = cards_of(hands)
    else:
        hands = fitted_hands(hands, cards)
    hidden = now.states[0]["status"] == FACE_DOWN

    def option(action: int) -> Option:
        return Option(action, in_words(action, game), float(probs[action]))

    move = MoveReview(
        index=index,
        round=game.round,
        phase=game.phase.name.lower(),
        seat=seat,
        played=option(played),
        best=tuple(map(option, likeliest(probs))),
        many_equal=many_equal(probs),
        beliefs=tuple(
            Belief(clan, row, _rounded(cards[clan, row]))
            for clan, row in np.ndindex(MAX_CLANS, ROWS)
            if hidden[clan, row] and clan != seat
        ),
        value=None if value is None else round(float(chance_of(value, game.num_players)), _DIGITS),
        chance=0.0,
        cost=0.0,
        margin=0.0,
        verdict="uncertain",
    )
    return move, Choice(table, seat, hands, played, probs)


def _looked_at_again(
    moves: list[MoveReview], look: Callable[[int, int], Chances]
) -> list[MoveReview]:
    """Give each second look to the uncertain move that could be worst, as its margin has it."""
    latest = {move.index: move for move in moves}
    looks: dict[int, list[Chances]] = {index: [] for index in latest}

    def look_at(index: int) -> None:
        looks[index].append(look(index, len(looks[index])))
        latest[index] = _weighed(latest[index], pooled(looks[index]), True)

    for move in moves:  # however many these are, or a plain mistake would be called uncertain
        if move.cost - move.margin >= LEAST_COST:
            look_at(move.index)
    for _ in range(SECOND_LOOKS):
        if uncertain := [move for move in latest.values() if move.verdict == "uncertain"]:
            look_at(max(uncertain, key=lambda move: move.cost + move.margin).index)
    return list(latest.values())


def _weighed(move: MoveReview, figures: Chances, confirms: bool) -> MoveReview:
    chance, cost, margin = _rounded(figures)
    verdict = "harmless" if cost + margin < LEAST_COST else "uncertain"
    if confirms and cost - margin >= LEAST_COST:
        verdict = "costly"
    return replace(move, chance=chance, cost=cost, margin=margin, verdict=verdict)


def _rounded(chances: Chances) -> tuple[float, ...]:
    return tuple(chances.round(_DIGITS).tolist())


def _sources(adviser: Adviser, judge: Judge | DuelistJudge) -> dict[str, str]:
    return {
        "probs": adviser.method,
        "beliefs": "the policy's own"
        if adviser.has_beliefs
        else "plain counting, since the policy states none",
        "value": "the policy's own estimate" if adviser.has_values else "the policy gives none",
        "curve": judge.curve_source,
        "cost": f"{judge.cost_source}, against the policy's mix of moves",
        "margin": judge.margin_source,
        "verdict": f"costly if a cost above {100 * LEAST_COST:g} points is confirmed, harmless if "
        "that is ruled out, and otherwise uncertain",
    }
