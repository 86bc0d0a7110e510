"""Our use of each method on Kuhn poker. `python -m tests.training.kuhn` prints exploitabilities."""

from functools import cache

import numpy as np
import pyspiel
import torch
from open_spiel.python.algorithms import exploitability
from open_spiel.python.policy import TabularPolicy

from clans_env import endgames
from clans_env.agents.modules.calls import seeded
from clans_env.learn import Moves, RNaD, Trainer, TrainingSettings
from clans_env.learn.moves import Rollout
from training.baselines import openspiel
from training.baselines.compact import CompactGame, CompactPolicy

KUHN, MOVES = pyspiel.load_game("kuhn_poker"), 100_000
SMALL = {"games": 16, "minibatches": 2, "learning_rate": 0.02, "magnet": 0.25, "guess_magnet": 0.25}


def by_openspiel(game, policy):
    """Return OpenSpiel's exploitability of a `CompactPolicy`."""
    table = TabularPolicy(game)
    tensors = np.array([state.information_state_tensor() for state in table.states])
    seats = np.array([state.current_player() for state in table.states])
    table.action_probability_array = policy.of_seats(tensors, table.legal_actions_mask, seats)
    return exploitability.exploitability(game, table)


def judge(network, tensors):
    outputs = network(torch.as_tensor(tensors))
    return outputs[..., :2].log_softmax(dim=-1), outputs[..., 2]


class KuhnMoves(Moves):
    def replay(self, network):
        return judge(network, self.observations)


class Dealer:
    """Stands in for a `Collector`, with whole games of Kuhn poker, one after another."""

    game = CompactGame(KUHN)

    def __init__(self, trainer):
        self.trainer = trainer

    def play(self, network):
        rng, turns = self.trainer.rng, []
        bets = cache(lambda state: judge(network, state._tensor)[0][1].exp().item())
        while len(turns) < self.trainer.stride:
            state = self.game.new_initial_state()
            while state.is_chance_node():
                state = state.child((cards := state.chance_outcomes())[rng.integers(len(cards))][0])
            while not state.is_terminal():
                after = state.child(action := int(rng.random() < bets(state)))
                paid = after.returns() if after.is_terminal() else [0.0, 0.0]
                turns.append((state._tensor, action, state.current_player(), paid, any(paid)))
                state = after
        tensors, actions, seats, rewards, over = map(np.array, zip(*turns, strict=True))
        log_probs, values = judge(network, tensors)
        never = torch.zeros(len(turns), dtype=bool)
        shown = torch.tensor(tensors), torch.ones_like(log_probs) > 0, None, never, never
        moves = KuhnMoves(*shown, torch.tensor(actions), log_probs, values, None, None, None, 2)
        by_time = np.arange(len(turns)), seats, rewards.astype(np.float32), over
        return Rollout(moves, *(each[:, None] for each in by_time))


class Mirror(Trainer):
    def magnet(self, moves):
        return moves.replay(self.average)[0]


def by_trainer(algorithm, seed=0, **settings):
    """Train with the defaults for a small game."""
    with seeded(seed):
        layers = torch.nn.Linear(len(Dealer.game.inputs), 32), torch.nn.ReLU()
        network = torch.nn.Sequential(*layers, torch.nn.Linear(32, 3))
    settings |= {"algorithm": algorithm, "seed": seed, "position": endgames.ROUNDS[0]}
    trainer = (RNaD if algorithm == "rnad" else Mirror)(network, TrainingSettings(**settings))
    trainer.collectors = [Dealer(trainer)]
    list(trainer.updates())
    return CompactPolicy(Dealer.game, [lambda tensors: judge(trainer.average, tensors)[0]] * 2)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for algorithm in "ppo", "mmd":
        print(algorithm, by_openspiel(KUHN, by_trainer(algorithm=algorithm, steps=10 * MOVES)))
    print(
        "rnad",
        [by_openspiel(KUHN, by_trainer("rnad", seed, steps=MOVES, **SMALL)) for seed in range(3)],
    )
    for learner, *settings in (
        (openspiel.train_nfsp, 0.001, 0.3),
        (openspiel.train_deep_cfr, 1, 1),
    ):
        [(_, policy)] = learner(CompactGame(KUHN), MOVES, 0, 1, *settings)
        print(learner.__name__, by_openspiel(KUHN, policy))
