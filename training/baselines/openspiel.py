"""OpenSpiel's own NFSP, Deep CFR and CFR+, for any of its two-player games.

Settings that the search does not vary are those of its examples, unless a comment says otherwise.
It has no generator to pass in, and seeds NumPy's and torch's global ones.
"""

from collections.abc import Iterator

import numpy as np
import pyspiel
from open_spiel.python import rl_environment
from open_spiel.python.pytorch import deep_cfr, nfsp

import clans_env.integrations.openspiel  # noqa: F401  (the import registers the games)
from training.baselines.compact import CompactGame, CompactPolicy, CompactState

Snapshots = Iterator[tuple[int, CompactPolicy]]  # with the moves used so far


def load_game(name: str) -> pyspiel.Game:
    return pyspiel.load_game("python_clans_endgame", {"position": name})


def train_nfsp(
    game: CompactGame, moves: int, seed: int, points: int, learning_rate: float, anticipatory: float
) -> Snapshots:
    """Neural fictitious self-play (Heinrich and Silver, arXiv 1603.01121)."""
    agents = [
        nfsp.NFSP(
            seat,
            len(game.inputs),
            game.num_distinct_actions(),
            hidden_layers_sizes=[128],
            reservoir_buffer_capacity=moves,
            anticipatory_param=anticipatory,
            # The example's values for these five suit a run of millions of games.
            replay_buffer_capacity=moves // 25,
            update_target_network_every=100,
            learn_every=32,
            optimizer_str="adam",
            epsilon_start=0.2,
            rl_learning_rate=learning_rate,
            sl_learning_rate=learning_rate,
            epsilon_end=0.001,
            epsilon_decay_duration=int(moves * anticipatory / 2),
            seed=10 * seed + 3 * seat,
        )
        for seat in range(2)
    ]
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

    @property
    def visited(self) -> int:
        buffers = [*self.advantage_buffers, self.strategy_buffer]
        return sum(int(each.add_calls) for each in buffers if each is not None)

    def _traverse_game_tree(self, state: CompactState, player: int) -> float:
        if state is not self._root_node:
            return float(super()._traverse_game_tree(state, player))
        self.allowed += self.quota
        while self.visited < self.allowed or self.advantage_buffers[player] is None:
            super()._traverse_game_tree(state, player)
        return 0.0  # nothing reads the root's value


def train_deep_cfr(
    game: CompactGame, moves: int, seed: int, points: int, learning_rate: float, iterations: int
) -> Snapshots:
    """Deep CFR (Brown et al., arXiv 1811.00164). Each turn that a traversal visits is a move."""
    solver = _DeepCFR(
        game,
        policy_network_layers=(64,),
        advantage_network_layers=(64,),
        num_iterations=iterations // points,
        num_traversals=1,
        learning_rate=learning_rate,
        batch_size_advantage=256,
        batch_size_strategy=256,
        memory_capacity=100_000,
        policy_network_train_steps=2500 // points,  # it is not reset between points
        advantage_network_train_steps=375,
        seed=2 * seed,
    )
    solver.quota = moves / (2 * iterations)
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
