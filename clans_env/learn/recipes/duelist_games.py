"""The duelist's self-play. No hand is ever dealt: each move is backed up for all of them."""

import numpy as np

from clans_env.agents.duelist import backups, race
from clans_env.agents.duelist.backups import Expansion
from clans_env.agents.duelist.evaluator import Evaluator, slots
from clans_env.agents.duelist.network import FIXED, SLOTS, SURE_MISS
from clans_env.agents.duelist.nodes import (
    CARD_AT,
    CLANS,
    MOVES,
    NAME_OF,
    NAMINGS,
    PLAYERS,
    ROW_OF,
    TARGET_OF,
    Array,
    BySide,
    Nodes,
    begin_guessing,
    copies,
    normalised,
    softmax,
)
from clans_env.agents.networks.weights import Weights
from clans_env.agents.policy import sample_actions
from clans_env.game.ruleset import DEFAULT_MAX_ROUNDS, DeckSpec, RuleSet
from clans_env.learn.recipes.duelist import DuelistTargets
from clans_env.spec import game as spec
from clans_env.spec.arrays import Ints
from clans_env.spec.game import ROWS, VALUES

# Temperatures are in win share. Each is the least one plus a part of what a hit is worth, or the
# policy would answer a tiny lean all-or-nothing wherever much is at stake.
LEAST_TEMPERATURE, FOR_NAMES, FOR_HANDS, FOR_PLACEMENTS = 0.001, 0.09, 0.08, 0.045
STEP = 0.3  # of mirror descent, towards the softmax of the backed-up values
# How a move depends on the hand is small beside the rest, but matters most. Its step overshoots,
# which gives it that much more weight in the loss, and leaves the fixed point where it was.
LEAN_STEP = 2.5
EXPLORATION, JITTER = 0.12, 0.15  # the share of random moves, and the noise in placements' logits
SHORT_GAMES, SHORT_ROUNDS = 0.08, 4  # so that it meets last rounds
_AT_ONCE = 64  # nodes, with some 4,000 children


class DuelistGames:
    """`size` games of public beliefs. Those that end begin again."""

    def __init__(self, size: int, deck: DeckSpec, rng: np.random.Generator) -> None:
        self._fresh, self._rng = RuleSet.of(PLAYERS, deck, DEFAULT_MAX_ROUNDS).new_state(), rng
        self._nodes = self._new_games(size)
        self.regrets: list[Array] = []  # of the last step's guesses

    def step(self, weights: Weights, heat: float = 1) -> DuelistTargets[Array]:
        """Back up every game's node, and move on. `heat` multiplies the temperatures."""
        self._evaluator, self._heat, self.regrets = Evaluator(weights), heat, []
        nodes, phases = self._nodes, self._nodes.states["phase"]
        targets, after = blank_targets(self._evaluator, nodes), []
        dealing, guessing = phases == spec.DEAL, phases == spec.GUESSING
        for chosen, back_up in (
            (dealing, self._deal),
            (~dealing & ~guessing, self._place),
            (guessing, self._guess),
        ):
            games = np.flatnonzero(chosen)
            for part in (games[at : at + _AT_ONCE] for at in range(0, len(games), _AT_ONCE)):
                after.append(back_up(nodes.take(part), targets, part))
        going = Nodes.joined(after)
        going = going.take(going.states["phase"] != spec.OVER)
        self._nodes = Nodes.joined([going, self._new_games(nodes.size - going.size)])
        return targets

    def _new_games(self, count: int) -> Nodes:
        states = copies(self._fresh, np.zeros(count, np.int64))
        short = self._rng.random(count) < SHORT_GAMES
        states["max_rounds"][short] = self._rng.integers(SHORT_ROUNDS, size=short.sum()) + 1
        states["round"], states["phase"] = 1, spec.DEAL
        return Nodes.uniform(states)

    def _deal(self, nodes: Nodes, targets: DuelistTargets[Array], places: Ints) -> Nodes:
        targets.shares[places] = backups.value_of_deal(self._evaluator, nodes.states, self._rng)
        tables = backups.dealt(nodes.states, 1, self._rng)
        probs = backups.choose_extras(self._evaluator, tables)[0] + EXPLORATION
        rows = sample_actions(probs, self._rng.random((nodes.size, 1)))
        return backups.add_extras(tables).take(ROWS * np.arange(nodes.size) + rows)

    def _place(self, nodes: Nodes, targets: DuelistTargets[Array], places: Ints) -> Nodes:
        nodes = Nodes.uniform(nodes.states)
        placed = begin_guessing(nodes, self._evaluator.placements(nodes))
        values, logits = self._evaluator.values(placed), np.log(placed.beliefs)
        targets.shares[places] = (values * placed.beliefs)[:, 0].sum(axis=1)
        each, first = np.arange(nodes.size), nodes.states["to_move"]
        backpacks = (nodes.states["backpacks"][each, seat] for seat in (first, 1 - first))
        stakes = race.race_table()[ROWS, ROWS, ROWS, 1, *backpacks, race.STAKES] / 2
        temperatures = self._temperature(FOR_PLACEMENTS, stakes)[:, None, None]
        targets.placements[places] = softmax((1 - STEP) * logits + STEP * values / temperatures)
        noise = self._rng.normal(0, JITTER, (nodes.size, PLAYERS, ROWS, VALUES))
        noise *= self._rng.random((nodes.size, PLAYERS, 1, 1)) < 0.5
        jitter = noise[:, :, np.arange(ROWS)[:, None], CARD_AT].sum(axis=2)
        return begin_guessing(nodes, softmax(logits + jitter))

    def _guess(self, nodes: Nodes, targets: DuelistTargets[Array], places: Ints) -> Nodes:
        tried = backups.expand_policy(self._evaluator, nodes)
        parents, children = tried.parents, tried.children
        after = self._evaluator.values(children.nodes)
        q_values = tried.back_up(after)
        values = tried.expected(nodes, q_values)
        set_values(targets, places, nodes, values)
        best = tried.per_node(q_values[:, 0], np.maximum)
        self.regrets.append(((best - values[:, 0]) * nodes.beliefs[:, 0]).sum(axis=1))

        slot = slots(nodes.states)[parents, tried.moves]
        improved = self._improve(nodes, tried, q_values[:, 0], _stakes(nodes, tried, after), slot)
        by_card = (improved * targets.weights[places[parents], 0]) @ FIXED["cards"].T
        rows = ROW_OF[tried.moves]
        where = places[parents], rows, slot
        targets.legal[where] = 1
        targets.guesses[where] = by_card.reshape(-1, ROWS, VALUES)[np.arange(len(rows)), rows]

        # A card that is unlikely to be there is turned up too, so that bluffs stay valued.
        public = (tried.probs * nodes.beliefs[parents, 0]).sum(axis=1)
        moves = (1 - EXPLORATION) * public + EXPLORATION / np.bincount(parents)[parents]
        cards = children.chances + 0.05
        chances = moves[tried.made] * cards / np.bincount(tried.made, cards)[tried.made]
        uniforms = self._rng.uniform(0.001, 0.999, nodes.size)  # clear of a long sum's rounding
        return children.nodes.take(chances.cumsum().searchsorted(np.arange(nodes.size) + uniforms))

    def _improve(
        self, nodes: Nodes, tried: Expansion, q_values: Array, stakes: Array, slot: Ints
    ) -> Array:
        """Return the policy after a step of mirror descent, by move and hand.

        Picking a card is all but greedy. The name, and the lean of each hand, are kept mixed,
        since the other player could steer the first and read the second.
        """
        parents, moves = tried.parents, tried.moves
        public = (q_values * nodes.beliefs[parents, 0]).sum(axis=1)
        # By node, card picked and name.
        means = np.full((nodes.size, CLANS * ROWS, VALUES), -9, np.float32)
        where = parents, TARGET_OF[moves] * ROWS + ROW_OF[moves], NAME_OF[moves]
        means[where] = public
        mixed = (TARGET_OF[moves] == 1) & (slot != SURE_MISS)
        sharp = self._temperature(0, stakes[parents])
        temperatures = np.where(mixed, self._temperature(FOR_NAMES, stakes[parents]), sharp)
        logits = np.full(means.shape, -1e9, np.float32)
        logits[where] = (public - means.max(axis=2)[where[:2]]) / temperatures
        names = softmax(logits)
        cards = (names * means).sum(axis=2)
        picks = (cards - cards.max(axis=1, keepdims=True))[where[:2]] / sharp
        shared = np.maximum(np.log(names[where]) + picks, -14)
        beliefs = nodes.beliefs[parents, 0]
        usual = np.log((tried.probs * beliefs).sum(axis=1, keepdims=True))
        gains = q_values - tried.per_node(tried.probs * q_values)[parents]
        gains -= (gains * beliefs).sum(axis=1, keepdims=True)
        leans = np.log(tried.probs) - usual
        aims = gains / self._temperature(FOR_HANDS, stakes[parents, None])
        step = usual + STEP * (shared[:, None] - usual) + leans
        step += (LEAN_STEP * (aims - leans)).clip(-2, 2) * (beliefs > 0)
        step -= tried.per_node(step, np.maximum)[parents]
        weights = np.exp(np.maximum(step, -30)) + np.float32(2e-5)
        return np.asarray(weights / tried.per_node(weights)[parents])

    def _temperature(self, part: float, stakes: Array) -> Array:
        return np.asarray(self._heat * (LEAST_TEMPERATURE + part * stakes))


def blank_targets(evaluator: Evaluator, nodes: Nodes) -> DuelistTargets[Array]:
    by_hand, by_slot = nodes.beliefs.shape, (nodes.size, ROWS, SLOTS)
    shapes = by_hand, nodes.size, by_hand, by_hand, by_slot, (*by_slot, VALUES)
    blanks = (np.zeros(shape, np.float32) for shape in shapes)
    return DuelistTargets(*evaluator.tokens(nodes), nodes.beliefs, *blanks)


def set_values(targets: DuelistTargets[Array], places: Ints, nodes: Nodes, values: BySide) -> None:
    """Unlikely hands count for half, since a bluff is made with one."""
    shares = (values * nodes.beliefs)[:, 0].sum(axis=1)
    targets.shares[places] = shares
    targets.edges[places] = values - np.column_stack([shares, 1 - shares])[..., None]
    targets.weights[places] = (nodes.beliefs + normalised(nodes.beliefs > 0)) / 2


def _stakes(nodes: Nodes, tried: Expansion, after: BySide) -> Array:
    """Return what a hit is worth at each node: the mean gap between it and a miss."""
    shares = (after[:, 0] * tried.children.nodes.beliefs[:, 0]).sum(axis=1)
    shares = np.where(tried.swapped, 1 - shares, shares)
    parents, moves = tried.parents[tried.made], tried.moves[tried.made]
    cards = (parents * MOVES + moves // VALUES) * VALUES + tried.cards
    hits = (NAME_OF[moves] == tried.cards) & (moves < NAMINGS)
    misses = np.bincount(cards, shares * ~hits) / np.maximum(np.bincount(cards, ~hits), 1)
    gaps = np.bincount(parents, abs(shares - misses[cards]) * hits)
    counts = np.bincount(parents, hits)
    return np.where(counts, gaps / np.maximum(counts, 1), 0.05).astype(np.float32)
