"""A best response at two players: the duelist's backups, over exact beliefs about a known model.

Beliefs about the model's hand find its tells. Its real replies to each move find how to steer it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clans_env.agents.belief_search.beliefs import DEFAULT_SAMPLES, Beliefs
from clans_env.agents.belief_search.model import Model
from clans_env.agents.belief_search.reader_model import model_of
from clans_env.agents.duelist.backups import Expansion, choose_extras, expand, expand_policy, pairs
from clans_env.agents.duelist.evaluator import Evaluator
from clans_env.agents.duelist.nodes import (
    ACTIONS,
    CLANS,
    HOLDS,
    MOVES,
    PLAYERS,
    ROW_OF,
    TARGET_OF,
    Array,
    Nodes,
    normalised,
    softmax,
)
from clans_env.agents.duelist.policy import DuelistPolicy, own_hands, own_side
from clans_env.agents.duelist.replay import replay
from clans_env.agents.policy import MemoryRows, check_players_of, check_turns
from clans_env.agents.registry import PolicySpec, load_policy
from clans_env.agents.tables import rebuilt
from clans_env.batch.seated import SeatedBatch
from clans_env.spec import game as spec
from clans_env.spec.actions import GUESS, NUM_ACTIONS, NUM_PLACEMENTS, PLACE
from clans_env.spec.arrays import ByteRows, Flags, Ints, Reals, Records

_AT_ONCE, _LINES_AT_ONCE = 16, 128  # turns, and imagined tables
_NEVER = 1e-5  # a hand or a reply of the model's that is less likely is left out
_PLAUSIBLE = 0.1  # in win share: how far a placement may trail, and still steer the search
_FEW_CARDS = 5


class Effort(NamedTuple):
    candidates: int  # the moves that are searched at a turn
    breadth: int  # and at each later turn of its own, which share the line's likelihood
    least_reach: float  # the least likely line that is followed


# With few cards left in the last round that `max_rounds` allows, lines are short and end exactly.
_USUAL, _AT_THE_END = Effort(4, 1, 0.11), Effort(12, 8, 4e-5)


class Lines(NamedTuple):
    """Imagined tables. The searcher is seat 0."""

    nodes: Nodes
    tables: SeatedBatch
    known: MemoryRows  # what the model knows at each
    hands: Array  # (B, 120), the searcher's, by how much each matters
    reach: Array  # how likely each table is
    effort: Effort

    def take(self, places: Ints) -> "Lines":
        rest = self.known[places], self.hands[places], self.reach[places], self.effort
        return Lines(self.nodes.take(places), self.tables.copy(places), *rest)


class ValueSearch:
    """Plays to beat one opponent who plays as `model` does. It never sees that one's cards.

    `values` is a duelist whose values judge the tables at which the search stops. `samples` is as
    for `Beliefs`.
    """

    env_version, player_counts = 1, (PLAYERS,)
    _efforts = _USUAL, _AT_THE_END

    def __init__(
        self, model: PolicySpec, values: PolicySpec = "duelist", samples: int = DEFAULT_SAMPLES
    ) -> None:
        self._beliefs, self._samples, judge = Beliefs(model, samples), samples, load_policy(values)
        if not isinstance(judge, DuelistPolicy):
            raise ValueError(f"values must be a duelist's weights, not a {type(judge).__name__}.")
        self._evaluator = Evaluator(judge._weights, responding=True)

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
        check_players_of(self, obs)
        memory = self._beliefs.update(obs, memory, rng)
        tables, scores = rebuilt(obs, memory["last_hands"]), np.full((len(obs), NUM_ACTIONS), -1.0)
        model, phases = model_of(self._beliefs.model, rng), tables.states["phase"]
        if len(turns := np.flatnonzero(phases == spec.EXTRA)):
            scores[turns, :PLACE] = choose_extras(self._evaluator, tables.states[turns])[1]
        hidden = (tables.states["status"][:, :CLANS] <= spec.FACE_DOWN).sum(axis=(1, 2))
        ending = (hidden <= _FEW_CARDS) & (tables.states["round"] == tables.states["max_rounds"])
        for phase, score in (spec.PLACEMENT, self._placements), (spec.GUESSING, self._guesses):
            for effort, chosen in zip(self._efforts, (~ending, ending), strict=True):
                turns = np.flatnonzero(chosen & (phases == phase))
                for part in (turns[at : at + _AT_ONCE] for at in range(0, len(turns), _AT_ONCE)):
                    lines = self._roots(model, obs[part], tables.copy(part), memory[part], effort)
                    scores[part] = score(model, lines)
        return np.where(masks, scores, -np.inf).argmax(axis=1), memory

    def _roots(
        self, model: Model, obs: ByteRows, tables: SeatedBatch, memory: Records, effort: Effort
    ) -> Lines:
        """What the model believes of the searcher's hand is unknown, so the duelist's stands in."""
        nodes, which = replay(self._evaluator, obs)
        nodes, hands = nodes.take(which), normalised(own_hands(tables.states))
        _believe(nodes, np.arange(nodes.size), memory["probs"][:, 1])
        certain = np.ones(len(obs), np.float32)
        return Lines(nodes, tables, model.knowledge(memory), hands, certain, effort)

    def _placements(self, model: Model, lines: Lines) -> Array:
        """Let both place, and search from there for all of the searcher's hands at once."""
        nodes, tables, known = lines[:3]
        while len(games := np.flatnonzero(tables.states["phase"] == spec.PLACEMENT)):
            seats = tables.states["to_move"][games].astype(np.int64)
            if len(asked := games[seats == 1]):
                times = 16 * self._samples
                probs = model.probs_by_hand(tables, known, asked, 0 * asked, times)
                _believe(nodes, asked, probs[:, PLACE:GUESS] + (not model.exact) / (4 * times))
            anything = tables.observe(games, seats, 0)[1].argmax(axis=1)
            model.advance(tables, known, games, anything)
        values = self._own(nodes, self._evaluator.values(nodes))
        if not model.remembers:  # whose memory of placing is not followed
            hands = softmax(np.where(lines.hands > 0, values, -1) / _PLAUSIBLE)
            values = self._values(model, lines._replace(hands=hands))
        self._note_placements(nodes, np.where(lines.hands > 0, values, -1).max(axis=1))
        scores = np.full((nodes.size, NUM_ACTIONS), -1, np.float32)
        scores[:, PLACE:GUESS] = values
        return scores

    def _guesses(self, model: Model, lines: Lines) -> Array:
        """A searched move is worth more for that alone, so the choice is among those."""
        tried, q_values, searched = self._try_moves(model, lines, lines.effort.candidates, 1)
        scores = np.full((lines.nodes.size, NUM_ACTIONS), -1, np.float32)
        found = (q_values * lines.hands[tried.parents]).sum(axis=1)
        scores[tried.parents, ACTIONS[tried.moves]] = found + searched
        return scores

    def _values(self, model: Model, lines: Lines) -> Array:
        """Return the searcher's share with each of its hands, (B, 120)."""
        values, breadth = np.empty_like(lines.hands), lines.effort.breadth
        if len(own := np.flatnonzero(lines.nodes.states["to_move"] == 0)):
            tried, q_values, _ = self._try_moves(model, lines.take(own), breadth, 1 / breadth)
            values[own] = tried.per_node(q_values, np.maximum)
        if len(theirs := np.flatnonzero(lines.nodes.states["to_move"] == 1)):
            values[theirs] = self._await_reply(model, lines.take(theirs))
        return values

    def _try_moves(
        self, model: Model, lines: Lines, count: int, weight: float
    ) -> tuple[Expansion, Array, Flags]:
        """Return the moves, their values by hand, and which `count` of them were searched."""
        tried = expand_policy(self._evaluator, lines.nodes)
        leaves = self._evaluator.values(tried.children.nodes)
        first_look = np.full((lines.nodes.size, MOVES, NUM_PLACEMENTS), -1, np.float32)
        first_look[tried.parents, tried.moves] = tried.back_up(leaves)[:, 0]
        least = np.partition(first_look, -count, axis=1)[:, -count, None]
        # Each move is searched for the hands that have it among their best.
        wanted = ((first_look >= least) * lines.hands[:, None])[tried.parents, tried.moves]
        self._deepen(model, lines, tried, leaves, wanted * weight)
        q_values = tried.back_up(leaves)[:, 0]
        self._note(lines.nodes, tried.per_node(q_values, np.maximum))
        return tried, q_values, np.asarray(wanted.any(axis=1))

    def _await_reply(self, model: Model, lines: Lines) -> Array:
        nodes, beliefs = lines.nodes, lines.nodes.beliefs[:, 0]
        places, hands = pairs(beliefs > _NEVER)
        probs = np.zeros((nodes.size, MOVES, NUM_PLACEMENTS), np.float32)
        asked = model.probs_by_hand(lines.tables, lines.known, places, hands, self._samples)
        probs[places, :, hands] = asked[:, ACTIONS]
        public = (probs * beliefs[:, None]).sum(axis=2)
        parents, moves = pairs(public > _NEVER)
        tried = expand(nodes, parents, moves, probs[parents, moves])
        leaves, chances = self._evaluator.values(tried.children.nodes), public[parents, moves]
        if not model.remembers:  # whose memory after a move of its own is not followed
            self._deepen(model, lines, tried, leaves, chances[:, None] * lines.hands[parents])
        values = tried.per_node(tried.back_up(leaves)[:, 1] * chances[:, None])
        values /= tried.per_node(chances)[:, None]
        self._note(nodes, values)
        return values

    def _deepen(
        self, model: Model, lines: Lines, tried: Expansion, leaves: Array, weights: Array
    ) -> None:
        """Search the likeliest children, to replace their `leaves`. `weights` are (M, 120)."""
        children, chances = tried.children
        parents, moves = tried.parents[tried.made], tried.moves[tried.made]
        clans = spec.CLAN_AT[PLAYERS, lines.nodes.states["to_move"][parents], TARGET_OF[moves]]
        rows, own = ROW_OF[moves], clans[:, None] == 0
        hands = weights[tried.made] * np.where(own, HOLDS[rows, tried.cards], chances[:, None])
        reach = lines.reach[parents] * hands.sum(axis=1)
        likely = reach > lines.effort.least_reach
        self._note_deals(children, likely & (children.states["phase"] == spec.DEAL))
        deeper = np.flatnonzero(likely & (children.states["phase"] == spec.GUESSING))
        for at in range(0, len(deeper), _LINES_AT_ONCE):
            kept = deeper[at : at + _LINES_AT_ONCE]
            tables, known = lines.tables.copy(parents[kept]), lines.known[parents[kept]]
            each = np.arange(len(kept))
            tables.states["cards"][each, clans[kept], rows[kept]] = tried.cards[kept] + 1
            model.advance(tables, known, each, ACTIONS[moves[kept]])
            weighed = normalised(hands[kept]), reach[kept], lines.effort
            later = Lines(children.take(kept), tables, known, *weighed)
            leaves[kept, own_side(later.nodes)] = self._values(model, later)

    def _own(self, nodes: Nodes, by_side: Array) -> Array:
        return by_side[np.arange(nodes.size), own_side(nodes)]

    # What a search finds can be learnt from. These do nothing here.

    def _note(self, nodes: Nodes, values: Array) -> None:
        """The searcher's share with each hand, at nodes of guessing."""

    def _note_placements(self, nodes: Nodes, shares: Array) -> None:
        """Its share with its best placement, given with the nodes at which guessing begins."""

    def _note_deals(self, nodes: Nodes, chosen: Flags) -> None:
        """Likely nodes whose round is yet to be dealt."""


def _believe(nodes: Nodes, places: Ints, probs: Reals) -> None:
    """Give the model's hands these probabilities, but rule out none that fits the table."""
    sides = places, 1 - own_side(nodes)[places]
    nodes.beliefs[sides] = normalised((probs + 1e-9) * (nodes.beliefs[sides] > 0))
