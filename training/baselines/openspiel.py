"""OpenSpiel's own NFSP, Deep CFR and CFR+, for any of its two-player games.

Settings that the search does not vary are those of its examples, unless a comment says otherwise.
It has no generator to pass in, and seeds NumPy's and torch's global ones.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
import pyspiel
from open_spiel.python import rl_environment
from open_spiel.python.pytorch import deep_cfr, dqn, nfsp

import clans_env.integrations.openspiel  # noqa: F401  (the import registers the games)
from clans_env.endgames import new_game
from training.baselines.compact import HIDDEN, CompactGame, CompactPolicy, CompactState

Snapshots = Iterator[tuple[int, CompactPolicy]]  # with the moves used so far
_ITERATIONS = 100  # of Deep CFR. 300 did no better on skirmish-v0


def load_game(name: str) -> pyspiel.Game:
    players = new_game(name, seed=0).num_players
    return pyspiel.load_game("python_clans_endgame", {"position": name, "players": players})


def _quick(buffer: type, seed: int) -> type:
    """Return a buffer that samples as OpenSpiel's does, without shuffling all that it holds."""
    rng = np.random.default_rng(seed)

    def sample(self: dqn.ReplayBuffer, size: int) -> object:
        rows = rng.choice(len(self), size, replace=False)
        return self.experience._make(each[rows] for each in self.experience)

    return type(buffer.__name__, (buffer,), {"sample": sample})


def nfsp_agent(
    game: CompactGame, seat: int, moves: int, seed: int, learning_rate: float, anticipatory: float
) -> nfsp.NFSP:
    shape = seat, len(game.inputs), game.num_distinct_actions(), [HIDDEN]
    # Adam, these rates of updates, the buffer and the exploration suit a shorter run than the
    # example's.
    shared = {"learn_every": 32, "optimizer_str": "adam"}
    seed = 10 * seed + 5 * seat
    agent = nfsp.NFSP(
        *shape,
        reservoir_buffer_capacity=moves,
        anticipatory_param=anticipatory,
        replay_buffer_class=_quick(nfsp.ReservoirBuffer, seed),
        sl_learning_rate=learning_rate,
        seed=seed,
        **shared,
    )
    # The one that NFSP makes always has seed 42.
    agent._rl_agent = dqn.DQN(
        *shape,
        replay_buffer_class=_quick(dqn.ReplayBuffer, seed + 3),
        replay_buffer_capacity=moves // 25,
        learning_rate=learning_rate,
        update_target_network_every=100,
        epsilon_start=0.2,
        epsilon_end=0.001,
        epsilon_decay_duration=int(moves * anticipatory / 2),
        epsilon_decay_schedule_str="linear",  # the default would stop at 0.074
        seed=seed + 3,
        **shared,
    )
    return agent


def train_nfsp(
    game: CompactGame, moves: int, seed: int, points: int, learning_rate: float, anticipatory: float
) -> Snapshots:
    """Neural fictitious self-play (Heinrich and Silver, arXiv 1603.01121)."""
    agents = [nfsp_agent(game, seat, moves, seed, learning_rate, anticipatory) for seat in range(2)]
    made, rng = 0, np.random.default_rng(seed)
    for point in range(1, points + 1):
        while made < moves * point / points:
            state = game.new_initial_state()
            while not state.is_terminal():
                if state.is_chance_node():
                    outcomes, chances = zip(*state.chance_outcomes(), strict=True)
                    state = state.child(rng.choice(outcomes, p=chances))
                else:
                    action = agents[state.current_player()].step(_time_step(state)).action
                    state, made = state.child(action), made + 1
            for agent in agents:
                agent.step(_time_step(state))
        yield made, CompactPolicy(game, [agent._avg_network for agent in agents])


def _time_step(state: CompactState) -> rl_environment.TimeStep:
    observations = {
        "info_state": [state.information_state_tensor()] * 2,
        "legal_actions": [state.legal_actions()] * 2,
        "current_player": state.current_player(),
    }
    kind, rewards = rl_environment.StepType.MID, [0.0, 0.0]
    if state.is_terminal():
        kind, rewards = rl_environment.StepType.LAST, state.returns()
    return rl_environment.TimeStep(observations, rewards, None, kind)


class _DeepCFR(deep_cfr.DeepCFRSolver):  # type: ignore[misc]
    """Traverses until it has visited `quota` more turns, since traversals differ in size."""

    quota = allowed = 0.0
    seeds: Iterator[int]  # for its three buffers
    _answers: dict[bytes, object]  # by information state, since the networks last learnt

    def _get_buffer_init(self, capacity: int, data: object) -> deep_cfr.ReservoirBuffer:
        buffer: type[deep_cfr.ReservoirBuffer] = _quick(deep_cfr.ReservoirBuffer, next(self.seeds))
        return buffer.init(capacity, data)

    @property
    def visited(self) -> int:
        buffers = [*self.advantage_buffers, self.strategy_buffer]
        return sum(int(each.add_calls) for each in buffers if each is not None)

    def _traverse_game_tree(self, state: CompactState, player: int) -> float:
        if state is not self._root_node:
            return float(super()._traverse_game_tree(state, player))
        self.allowed, self._answers = self.allowed + self.quota, {}
        while self.visited < self.allowed or self.advantage_buffers[player] is None:
            super()._traverse_game_tree(state, player)
        return 0.0  # nothing reads the root's value

    def _sample_action_from_advantage(self, state: CompactState, player: int) -> object:
        if (key := state.information_state_tensor().tobytes()) not in self._answers:
            self._answers[key] = super()._sample_action_from_advantage(state, player)
        return self._answers[key]


def train_deep_cfr(
    game: CompactGame, moves: int, seed: int, points: int, layers: int, restart: int
) -> Snapshots:
    """Deep CFR (Brown et al., arXiv 1811.00164). Each turn that a traversal visits is a move.

    With `restart`, each iteration trains its advantage networks from scratch, as in the paper.
    """
    solver = _DeepCFR(
        game,
        policy_network_layers=[HIDDEN] * layers,
        advantage_network_layers=[HIDDEN] * layers,
        num_iterations=_ITERATIONS // points,
        num_traversals=1,
        learning_rate=0.002,  # this, the layers, the batches and the memory suit larger games
        batch_size_advantage=1024,
        batch_size_strategy=1024,
        memory_capacity=1_000_000,
        policy_network_train_steps=2500,
        advantage_network_train_steps=375,
        reinitialize_advantage_networks=bool(restart),
        seed=2 * seed,
    )
    solver.quota, solver.seeds = moves / (2 * _ITERATIONS), count(3 * seed)
    for _ in range(points):
        logits = solver.solve()[0].model[:-1]  # without its softmax
        yield solver.visited, CompactPolicy(game, [logits, logits])


def cfr_plus(game: pyspiel.Game, iterations: int) -> float:
    """Return the exploitability of tabular CFR+, which walks the whole tree in each iteration."""
    game = pyspiel.load_game(f"cached_tree(game={game})")
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
    return float(pyspiel.exploitability(game, solver.average_policy()))
