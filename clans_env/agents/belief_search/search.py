"""A local best response: each move is rolled out against the model, in determinizations.

A determinization, or *world*, is one draw of all the secrets from the beliefs.

A guess is tried as a hit and as a miss at up to six cards, and five placements are played to the
end of the round. Since the champion's values err, its move probabilities, tilted by the beliefs,
count too.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.agents.belief_search import lookahead
from clans_env.agents.belief_search.beliefs import DEFAULT_SAMPLES, HOLDS, Beliefs
from clans_env.agents.belief_search.model import Model
from clans_env.agents.belief_search.reader_model import model_of
from clans_env.agents.bots.tactician import TacticianPolicy
from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.policy import Policy, check_turns, env_version_of, sample_actions
from clans_env.agents.registry import PolicySpec, champion
from clans_env.agents.tables import rebuilt
from clans_env.batch.seated import SeatedBatch
from clans_env.game.ruleset import draw_deals
from clans_env.spec.actions import GUESS, NUM_PLACEMENTS, OPPONENTS, PLACE, PLACEMENTS, REVEAL
from clans_env.spec.arrays import Flags, Floats, Ints, Records
from clans_env.spec.game import CLAN_AT, FACE_DOWN, MAX_CLANS, ROWS, VALUES
from clans_env.spec.rewards import REWARDS
from clans_env.support.checks import whole_number

Scores = NDArray[np.float64]

DEFAULT_WORLDS, MAX_WORLDS = 16, 4096

TARGETS = 6  # the most cards to try a guess at
# The guide's values err too, so its policy counts beside the rollouts, as a prior. These are the
# rewards that a nat of that prior is worth.
ANCHOR, PLACEMENT_ANCHOR = 0.012, 0.03
BELIEF_WEIGHT = 2.0  # nats added to a guess's prior, for each that beliefs add to its hit
ENDGAME_CARDS, ENDGAME_WORLDS = 6, 16  # with so few left in the last round, tries are short

_LONG_SHOT = 0.02  # keeps a miss on purpose in reach
_LONGEST_TRY = 48  # moves, from an extra to a turn in the next round
# _SHIFTS[p] are five placements that, between them, put every value at every row once.
_SHIFTS = (
    ((PLACEMENTS[:, None, None] + np.arange(VALUES)[:, None, None] - 1) % VALUES + 1 == PLACEMENTS)
    .all(axis=3)
    .argmax(axis=2)
)


class BeliefSearch:
    """Plays to beat opponents who all play as `model` does. It never sees their cards or draws.

    A try lasts until its next turn, where the champion, its guide, says what the table is worth.
    In the last few turns that `max_rounds` allows, it tries every line to the end instead.
    Time grows with `worlds`, the determinizations. `samples` is as for `Beliefs`.
    """

    env_version = 1

    def __init__(
        self, model: PolicySpec, worlds: int = DEFAULT_WORLDS, samples: int = DEFAULT_SAMPLES
    ) -> None:
        self._beliefs = Beliefs(model, samples)
        self._worlds = whole_number("worlds", worlds, 1, MAX_WORLDS)
        self._guide = champion()

    def initial_memory(self, count: int) -> Records:
        return self._beliefs.initial_memory(count)

    def step(
        self,
        observations: ArrayLike,
        action_masks: ArrayLike,
        memory: Records,
        rng: np.random.Generator,
    ) -> tuple[Ints, Records]:
        obs, masks = check_turns(observations, action_masks, 1)
        memory = self._beliefs.update(obs, memory, rng)
        tables = rebuilt(obs, memory["last_hands"])
        states, log_priors = tables.states, np.log(self._guide.probabilities(obs, masks) + 1e-9)
        # The guide does not know that a game stops after its last round, so that is played out.
        last = states["round"] == states["max_rounds"]
        endgame = last & ((states["status"] == FACE_DOWN).sum(axis=(1, 2)) <= ENDGAME_CARDS)
        placing, guessing = masks[:, PLACE:GUESS].any(axis=1), masks[:, GUESS:REVEAL].any(axis=1)
        others = ~placing & ~guessing & (masks.sum(axis=1) > 1)
        given = (states["status"][:, 0] > FACE_DOWN).any(axis=1)
        probs = self._beliefs.cards(memory)[:, 1:]
        over_counting = probs * (probs > 0).sum(axis=3, keepdims=True)
        log_priors[:, GUESS:REVEAL] += BELIEF_WEIGHT * np.log(
            over_counting.reshape(len(obs), REVEAL - GUESS) + _LONG_SHOT
        )
        anchors = np.where(placing, PLACEMENT_ANCHOR, np.where(last, 1e-6, ANCHOR))
        scores = log_priors * anchors[:, None]
        exact = lookahead.within_reach(states)
        model = model_of(self._beliefs.model, rng)
        for turn in np.flatnonzero(exact)[:, None]:
            scores[turn] += lookahead.q_values(model, tables.copy(turn), memory[turn[0]])
        for score, chosen, times in (
            (_Determinizations.placements, placing & ~given, 1),
            (_Determinizations.few_placements, placing & given, 1),
            (_Determinizations.guesses, guessing & ~endgame, 1),
            (_Determinizations.guesses, guessing & endgame, ENDGAME_WORLDS),
            (_Determinizations.rows, others, 1),
        ):
            count = self._worlds * times
            size = max(1, model.worlds_at_once // count)
            turns = np.flatnonzero(chosen & ~exact)
            for part in (turns[start : start + size] for start in range(0, len(turns), size)):
                worlds = _Determinizations(
                    self._beliefs, self._guide, tables.copy(part), memory[part], count, rng
                )
                scores[part] += score(worlds, masks[part] == 1, log_priors[part])
        return np.where(masks, scores, -np.inf).argmax(axis=1), memory


class _Determinizations:
    """`count` guesses at all the secrets of each of some turns. Scores are by turn and action."""

    def __init__(
        self,
        beliefs: Beliefs,
        guide: NetworkPolicy,
        tables: SeatedBatch,
        memory: Records,
        count: int,
        rng: np.random.Generator,
    ) -> None:
        self._beliefs, self._guide, self._memory, self._rng = beliefs, guide, memory, rng
        self._shape = turns, _ = tables.size, count
        # One draw from each of `count` equal slices of a clan's probabilities.
        slices = rng.permuted(np.tile(np.arange(count), (turns, MAX_CLANS, 1)), axis=2)
        uniforms = (slices + rng.random(slices.shape)) / count
        totals = memory["probs"].cumsum(axis=2)[:, :, None, :-1]
        self._hands = (totals <= uniforms[..., None]).sum(axis=3).swapaxes(1, 2)  # (B, count, 5)
        self._tables = tables.copy(np.repeat(np.arange(turns), count))
        states = self._tables.states
        hidden = states["status"] == FACE_DOWN
        states["cards"][hidden] = PLACEMENTS[self._hands.reshape(-1, MAX_CLANS)][hidden]
        states["seed"] = draw_deals(rng, len(states))
        # All tries in a world share its draws, so that they compare closely.
        self._uniforms = rng.random((len(states), _LONGEST_TRY))

    def rows(self, legal: Flags, log_priors: Scores) -> Scores:
        """Try each row, for an extra or for turning up a card of one's own."""
        actions = np.where(legal[:, :PLACE].any(axis=1), 0, REVEAL)[:, None] + np.arange(ROWS)
        return self._try_each(actions, legal)

    def few_placements(self, legal: Flags, log_priors: Scores) -> Scores:
        """Try each of the placements that given cards leave, which are at most 24."""
        actions = np.argsort(~legal, axis=1, kind="stable")[:, : legal.sum(axis=1).max()]
        return self._try_each(actions, legal, stand_in=TacticianPolicy())

    def placements(self, legal: Flags, log_priors: Scores) -> Scores:
        """Score each value at each row, since there are too many placements to try each often."""
        hands = _SHIFTS[self._rng.integers(NUM_PLACEMENTS, size=self._shape)]
        results = self._try(PLACE + hands, np.True_, stand_in=TacticianPolicy())
        credit = np.einsum("twh,twhrv->trv", results, HOLDS[hands]) / self._shape[1]
        scores = np.zeros(legal.shape)
        scores[:, PLACE:GUESS] = np.einsum("trv,hrv->th", credit, HOLDS)
        return scores

    def guesses(self, legal: Flags, log_priors: Scores) -> Scores:
        """Try a hit and a miss on each likely target, and weigh them by the chance of a hit."""
        turns, values = np.arange(len(legal))[:, None], np.arange(1, VALUES + 1)
        by_card = (len(legal), OPPONENTS * ROWS, VALUES)
        probs = self._beliefs.cards(self._memory)[:, 1:].reshape(by_card)
        priors = log_priors[:, GUESS:REVEAL].reshape(by_card)
        allowed = legal[:, GUESS:REVEAL].reshape(by_card)
        cards = np.argsort(-np.where(allowed, priors, -np.inf).max(axis=2), axis=1)[:, :TARGETS]
        targets = np.asarray(allowed[turns, cards].any(axis=2))

        held = self._tables.states["cards"][:, 1:].reshape(*self._shape, -1).astype(np.int64)
        truth = np.take_along_axis(held, cards[:, None], axis=2)[..., None]  # turn, world, card, 1
        right = truth == values
        # Version 0 does not show the value named, so to such a model all misses are alike.
        sees_names = env_version_of(self._beliefs.model)
        hit_and_miss = (truth + np.array([-1, 0])) % VALUES + 1
        named = np.broadcast_to(values, right.shape) if sees_names else hit_and_miss
        firsts = GUESS + VALUES * cards[:, None, :, None] - 1
        results = self._try(firsts + named, targets[:, None, :, None])
        hit = (results * (named == truth)).sum(axis=3, keepdims=True)
        usual_miss = (results.sum(axis=3, keepdims=True) - hit) / (named.shape[3] - 1)
        miss = np.where(right, usual_miss, results if sees_names else usual_miss)
        # The mean gain counts as one more world, for a value that few worlds hold.
        gains = hit - miss
        gain = ((gains * right).sum(axis=1) + gains.mean(axis=1)) / (right.sum(axis=1) + 1)
        q_values = np.full(by_card, -9.0)  # below any reward
        q_values[turns, cards] = miss.mean(axis=1) + probs[turns, cards] * gain
        scores = np.zeros(legal.shape)
        scores[:, GUESS:REVEAL] = q_values.reshape(len(legal), -1)
        return scores

    def _try_each(self, actions: Ints, legal: Flags, stand_in: Policy | None = None) -> Scores:
        """Score those of `actions`, (B, n), that are legal, by trying each in every world."""
        turns, scores = np.arange(len(legal))[:, None], np.zeros(legal.shape)
        tried = np.broadcast_to(actions[:, None], (*self._shape, actions.shape[1]))
        results = self._try(tried, legal[turns, actions][:, None], stand_in)
        scores[turns, actions] = results.mean(axis=1)
        return scores

    def _try(
        self, actions: Ints, wanted: Flags | np.bool_, stand_in: Policy | None = None
    ) -> Scores:
        """Return what each action, by turn and world, is worth. Those not `wanted` get 0.

        With a `stand_in` for the searcher's later moves, a try lasts until the next round.
        """
        where = np.nonzero(np.broadcast_to(wanted, actions.shape))
        worlds = np.ravel_multi_index(where[:2], self._shape)
        tries, games = self._tables.copy(worlds), np.arange(len(worlds))
        states = tries.states
        first_round = states["round"].copy()
        whole_round = (first_round == states["max_rounds"]) | (stand_in is not None)
        me = Model(stand_in or self._guide, self._rng)
        model = model_of(self._beliefs.model, self._rng)
        model.follow(tries, self._memory, where[0], self._hands[where[:2]])
        moves = actions[where].astype(np.int64)
        if tries.first_illegal(games, moves) is not None:
            raise ValueError("These masks allow moves that their observations rule out.")
        model.play(tries, games, moves)
        surprises = np.zeros(len(worlds))
        for uniforms in self._uniforms.T:
            seats = states["to_move"].astype(np.int64)
            playing = ~tries.over()
            mine = playing & (seats == 0) & whole_round & (states["round"] == first_round)
            theirs = playing & (seats != 0)
            if not (mine | theirs).any():
                break
            _move(me, model, tries, games[mine], uniforms[worlds[mine]])
            surprises[theirs] += _move(model, model, tries, games[theirs], uniforms[worlds[theirs]])
        q_values = REWARDS[states["num_players"], states["winners"], 0]
        going = games[~tries.over()]
        q_values[going] = self._guide.values(
            tries.observe(going, 0 * going, self._guide.env_version)[0]
        )
        results, controls = np.zeros((2, *actions.shape))
        results[where], controls[where] = q_values, surprises
        return _without(controls, results)


def _move(
    player: Model, model: Model, tries: SeatedBatch, games: Ints, uniforms: Floats
) -> Scores | float:
    """Play a move in some tries. Return its hits less their chances, where those are known."""
    if not len(games):
        return 0.0
    states = tries.states
    seats = states["to_move"][games].astype(np.int64)
    if (probs := player.probs_at(tries, games)) is None:
        model.play(tries, games, player.choose_by(uniforms, tries, games, seats))
        return 0.0
    moves = sample_actions(probs, uniforms[:, None]).astype(np.int64)
    targets = states["cards"][games[:, None], CLAN_AT[states["num_players"][games], seats, 1:]]
    hits = np.arange(GUESS, REVEAL, VALUES) + np.maximum(targets.reshape(len(games), -1), 1) - 1
    model.play(tries, games, moves)
    expected = np.take_along_axis(probs, hits, 1).sum(axis=1)
    return np.asarray((hits == moves[:, None]).sum(axis=1) - expected)


def _without(surprises: Scores, results: Scores) -> Scores:
    """Use the opponents' unexpected hits, most of the noise, as each turn's control variate."""
    spread = surprises - surprises.mean(axis=1, keepdims=True)
    tries = tuple(range(1, surprises.ndim))
    variance = (spread**2).sum(tries, keepdims=True) + 1
    cost = (spread * results).sum(tries, keepdims=True) / variance
    return np.asarray(results - cost * surprises)
