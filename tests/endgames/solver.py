"""Equilibria and simpler strategies, as plans, to check the figures of docs/endgames.md."""

from functools import cache
from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from clans_env import load_policy
from clans_env.agents.turns import Player
from clans_env.endgames.catalog import NAMES, last_round
from clans_env.endgames.response import payoffs
from clans_env.endgames.strategy import Strategy
from clans_env.endgames.tables import NO_HAND
from clans_env.endgames.tree import Tree, spans
from clans_env.spec.rewards import REWARDS


@cache
def tree_of(name):
    return Tree(last_round(name), skip_forced=name not in NAMES)


def every_state(turn):
    return np.arange(len(turn.parents))


def legal(turn):
    return turn.actions(every_state(turn)) >= 0


def owners(tree):
    """Return the clan of each sequence."""
    clans = np.arange(tree.size) - 1
    for turn in tree.turns:
        clans[turn.sequences] = turn.layer.seat
    return clans


def seen(tree, number):
    """Return the observations and masks of all a turn's information states."""
    return tree.observe(number, every_state(tree.turns[number]), 1)


def plan_by(tree, policy, samples=1000, seed=0):
    return Strategy(Player(load_policy(policy), np.random.default_rng(seed)), tree, samples).plan


def plan_of(tree, odds):
    """Return the plan that has these odds, by turn, state and column."""
    plan = tree.new_plan()
    for turn, each in zip(tree.turns, odds, strict=True):
        each = np.where(each.any(axis=1, keepdims=True), each, legal(turn))
        turn.rows(plan)[:] = each * (plan[turn.parents] / each.sum(axis=1))[:, None]
    return plan


def searched(tree, plan, seat, policy, least, seed=0):
    """Return `plan` with one seat's moves by a policy with memory, asked once in each state.

    To save time, it moves at random where the others lead with a chance under `least`.
    """
    plan, rng, chances = plan.copy(), np.random.default_rng(seed), np.zeros(tree.size)
    for turn, _, held in tree.parts():
        if turn.layer.seat == seat:
            others = np.delete(held, seat, axis=1)
            firsts = held[:, seat, :1] if turn.layer.placing else held[:, seat]
            chances[firsts] = plan[others].sum(axis=2).prod(axis=1)[:, None]
    rows = np.where(np.arange(tree.size) == 1 + seat, 0, -1)
    memory = policy.initial_memory(1)  # and `rows` has each sequence's place in it
    for number, turn in enumerate(tree.turns):
        if turn.layer.seat != seat:
            continue
        odds = legal(turn) * 1.0
        likely = turn.rows(chances)[:, 0] * plan[turn.parents] > least
        if len(asked := np.flatnonzero(likely & (rows[turn.parents] >= 0))):
            before = memory[rows[turn.parents[asked]]]
            moves, memory = policy.step(*tree.observe(number, asked, 1), before, rng)
            odds[asked] = turn.actions(asked) == moves[:, None]
            turn.rows(rows)[asked] = np.arange(len(asked))[:, None]
        turn.rows(plan)[:] = odds * (plan[turn.parents] / odds.sum(axis=1))[:, None]
    return plan


def rewards(tree, plan):
    """Return each seat's expected reward."""
    return np.bincount(owners(tree)[1:], (plan * payoffs(tree, plan))[1:])[: tree.players]


def count_histories(tree):
    """Count as OpenSpiel does: the root, each deal, and each move in each."""
    chances = tree.new_plan()[1 : tree.turns[0].sequences.start]
    total = 1 + (deals := round(1 / chances.prod()))
    for turn in tree.turns:
        layer = turn.layer
        moves = (layer.actions >= 0).sum(axis=1)
        if layer.placing:
            total += (deals := deals * moves[0])
        else:
            total += (moves * (layer.hands != NO_HAND).sum(axis=2).prod(axis=1))[turn.tables].sum()
    return total


def payoff_matrix(tree):
    """Return seat 0's rewards at two players, by its last sequence and by seat 1's."""
    entries, virtual = [], tree.new_plan()[3]
    for turn, lines, held in tree.parts():
        endings = turn.layer.endings
        places, steps = spans(endings.firsts, turn.tables[lines])
        fits, last = endings.fits[steps], held[places]
        last[:, turn.layer.seat] += endings.columns[steps, None]
        paid = REWARDS[2, endings.targets[steps], 0] * virtual * fits[:, 2].sum(axis=1)
        step, own, other = np.nonzero(fits[:, 0, :, None] & fits[:, 1, None])
        pairs = last[step, 0, own].astype(np.int32), last[step, 1, other].astype(np.int32)
        entries.append((paid[step], *pairs))
    paid, *pairs = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((paid, tuple(pairs)), (tree.size, tree.size))


def solve(tree, allowed=None, merged=None):
    """Return seat 0's value and an equilibrium at two players, by a linear programme.

    Only `allowed` sequences are played, and each is played as the one that `merged` gives it.
    """
    merged = np.arange(tree.size) if merged is None else merged
    used = np.arange(tree.size) < tree.turns[0].sequences.start
    flows = [(np.arange(2), np.arange(1, 3), np.ones(2))]  # equation, sequence and factor
    for turn in tree.turns:
        turn.rows(used)[:] = legal(turn)
        equations = turn.rows(merged)[:, 0]  # a state's is numbered by its first sequence
        states = np.flatnonzero(equations == turn.rows(np.arange(tree.size))[:, 0])
        sequences = turn.rows(merged)[states]
        flows.append((sequences[:, 0].repeat(sequences.shape[1]), sequences.ravel(), 1))
        flows.append((equations[states], merged[turn.parents[states]], -1))
    rows, columns, factors = np.hstack([np.broadcast_arrays(*each) for each in flows])
    square = tree.size, tree.size
    flow = sparse.csr_array((factors, (rows.astype(int), columns.astype(int))), square)
    merge = sparse.csr_array((np.ones(tree.size), (np.arange(tree.size), merged)), square)
    used &= (merged == np.arange(tree.size)) & (True if allowed is None else allowed)
    seats = [np.flatnonzero(used & (owners(tree) == seat)) for seat in (0, 1)]
    own, other = (flow[:, each][np.unique(flow[:, each].nonzero()[0])] for each in seats)
    paid, start = (merge.T @ payoff_matrix(tree) @ merge)[seats[0]][:, seats[1]], tree.new_plan()
    is_plan = np.arange(own.shape[1] + other.shape[0]) < own.shape[1]
    result = linprog(
        -start[2] * (np.arange(len(is_plan)) == own.shape[1]),
        A_ub=sparse.hstack([-paid.T, other.T]),
        b_ub=np.zeros(other.shape[1]),
        A_eq=sparse.hstack([own, sparse.csr_array((own.shape[0], other.shape[0]))]),
        b_eq=start[1] * (np.arange(own.shape[0]) == 0),
        bounds=[(0 if each else None, None) for each in is_plan],
    )
    assert result.success, result.message
    start[seats[0]], start[seats[1]] = result.x[is_plan], -result.ineqlin.marginals  # the dual
    return -result.fun, start[merged].clip(0)


def _options(tree, allowed):
    options = np.zeros(tree.size, bool)
    for turn in tree.turns:
        turn.rows(options)[:] = legal(turn)
    return options if allowed is None else options & allowed


def _back_up(tree, plan, merged, worth):
    """Return each seat's reward, given what a turn's states are `worth` by their actions'."""
    values = np.bincount(merged, payoffs(tree, plan), tree.size)
    for turn in tree.turns[::-1]:
        np.add.at(values, merged[turn.parents], worth(turn, turn.rows(values)))
    return (values * plan)[1 : 1 + tree.players]


def best_rewards(tree, plan, allowed=None, merged=None):
    """Return what each seat's best response earns under `solve`'s handicaps."""
    options, merged = _options(tree, allowed), np.arange(tree.size) if merged is None else merged
    return _back_up(tree, plan, merged, lambda turn, x: np.where(turn.rows(options), x, -1).max(1))


def minimise_regret(tree, iterations, allowed=None, merged=None):
    """Return the average plan of CFR+, under `solve`'s handicaps."""
    options, merged = _options(tree, allowed), np.arange(tree.size) if merged is None else merged
    regrets, total, clans = np.zeros(tree.size), np.zeros(tree.size), owners(tree)

    def learn(turn, values):
        worth = (turn.rows(odds) * values).sum(axis=1) / (turn.rows(odds).sum(axis=1) + 1e-300)
        if turn.layer.seat == seat:
            turn.rows(regrets)[:] += (values - worth[:, None]) * turn.rows(options)
        return worth

    for iteration, seat in product(range(1, iterations + 1), range(tree.players)):
        odds = regrets.clip(0, out=regrets)[merged] + 1e-30 * options
        plan = plan_of(tree, [turn.rows(odds) for turn in tree.turns])
        total += iteration**2 * plan * (clans == seat)
        _back_up(tree, plan, merged, learn)
    return plan_of(tree, [turn.rows(total) for turn in tree.turns])


def by_counting(tree):
    """Return the plan of two seats that play perfectly, but hold unseen values equally likely."""
    odds, later = [], None  # seat 0's reward by table, and by the place of each clan's hand
    for turn in tree.turns[::-1]:
        layer, width = turn.layer, turn.layer.hands.shape[2]
        outcomes = np.zeros((*layer.actions.shape, width, width, width))
        for steps in layer.onward, layer.endings:
            tables = np.arange(len(layer.hands)).repeat(np.diff(steps.firsts))
            for table, column, fits, target in zip(tables, *steps[1:], strict=True):
                if steps is layer.endings:
                    outcomes[table, column][np.ix_(*fits)] = REWARDS[2, target, 0]
                else:
                    kept = tuple(map(slice, fits.sum(axis=1)))
                    outcomes[table, column][np.ix_(*fits)] = later[target][kept]
        own = outcomes.swapaxes(2, 2 + layer.seat)
        totals = own.sum(axis=(3, 4)) * (-1 if layer.seat else 1)
        totals[layer.actions < 0] = -np.inf
        best = totals > totals.max(axis=1, keepdims=True) - 1e-9
        best = best / best.sum(axis=1, keepdims=True)
        later = (own * best[..., None, None]).sum(axis=1).swapaxes(1, 1 + layer.seat)
        lines = turn.lines(every_state(turn))
        odds.insert(0, best[turn.tables[lines], :, every_state(turn) - turn.firsts[lines]])
    return plan_of(tree, odds)
