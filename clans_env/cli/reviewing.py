"""What `clans replay --policy` adds to a game in words."""

from clans_env.actions import Guess, decode_action
from clans_env.game import Game
from clans_env.play.advice import MANY_EQUAL, percent
from clans_env.play.review import MoveReview, Review
from clans_env.play.terminal.commentary import Commentary
from clans_env.play.terminal.console import say
from clans_env.spec.game import CLAN_AT
from clans_env.support.wrapping import tabulate

_INDENT = "    "


class ReviewedGame(Commentary):
    """Tells a game with a policy's review, as `seat` saw it or with every card shown."""

    def __init__(self, recorded: Game, seat: int | None, policy: str, review: Review) -> None:
        super().__init__(recorded, seat, seat is None)
        self._policy, self._review = policy, review

    def tell(self) -> None:
        sources = self._review.sources
        say(f"Under each move: what {self._policy} would play ({sources['probs']}).")
        say(f"Beliefs: {sources['beliefs']}.")
        say(f"A move's chance to win, and its cost in points of that chance: {sources['cost']}.")
        say(f"Each cost comes with {sources['margin']}.")
        super().tell()
        self._tell_curve()
        self._tell_costliest()

    def _advice(self, played: int) -> list[str]:
        move = self._review.moves[len(self._game.actions)]
        lines = [
            f"{percent(option.prob)} {option.words}" + "  <- played" * (option == move.played)
            for option in dict.fromkeys([*move.best, move.played])
        ]
        lines += [MANY_EQUAL] * move.many_equal + self._belief(move)
        if move.value is not None:
            lines.append(f"The policy put the mover's chance to win at {move.value:.0%}.")
        verdict = " Costly!" * (move.verdict == "costly")
        lines.append(f"Chance with this move: {move.chance:.0%}. Cost: {_cost(move)}.{verdict}")
        return [_INDENT + line for line in lines]

    def _belief(self, move: MoveReview) -> list[str]:
        guess = decode_action(move.played.action)
        if not isinstance(guess, Guess):
            return []
        card = CLAN_AT[self._game.num_players, move.seat, guess.offset], guess.row
        chances = next(each.chances for each in move.beliefs if (each.clan, each.row) == card)
        values = [f"a {value} {prob:.0%}" for value, prob in enumerate(chances, 1) if prob]
        return [f"Belief in that card: {', '.join(values)}."]

    def _tell_curve(self) -> None:
        curve = self._review.curve
        steps: dict[str, int] = {}
        for move in self._review.moves:
            steps.setdefault(f"Round {move.round} began", move.index)
        rows = [["", *(f"Clan {seat}" for seat in range(len(curve[0])))]]
        for label, step in (steps | {"At the end": -1}).items():
            rows.append([label, *(f"{chance:.0%}" for chance in curve[step])])
        print()
        say(f"Chances to win ({self._review.sources['curve']}):")
        print(tabulate(rows, names=1), end="\n\n")

    def _tell_costliest(self) -> None:
        whose = "" if self._seat is None else " of yours"
        if not self._review.costliest:
            say(f"No move{whose} clearly cost anything, beside the policy's.")
            return
        say(f"The moves{whose} that cost most:")
        for move in (self._review.moves[index] for index in self._review.costliest):
            say(
                f"Round {move.round}, clan {move.seat}: {move.played.words}. It cost "
                f"{_cost(move)}. The policy's likeliest: {move.best[0].words}."
            )


def _cost(move: MoveReview) -> str:
    return f"{100 * move.cost:.1f} points, give or take {100 * move.margin:.1f}"
