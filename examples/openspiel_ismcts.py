"""Seat OpenSpiel's ISMCTS against a built-in bot. Needs the `openspiel` extra."""

import argparse

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts
from scipy.stats import binomtest

from clans_env.integrations.openspiel import PolicyBot  # the import registers the game

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("field", nargs="?", default="random", help="the policy in the other seats")
parser.add_argument("--games", type=int, default=3)
parser.add_argument("--simulations", type=int, default=20, help="for each decision")
args = parser.parse_args()

game = pyspiel.load_game("python_clans_v1(players=3)")
rng = np.random.RandomState(0)
rollouts = mcts.RandomRolloutEvaluator(random_state=rng)
searcher = ismcts.ISMCTSBot(game, rollouts, 1.0, args.simulations, random_state=rng)
# Its own sampler takes no seed.
searcher.set_resampler(lambda state, player: state.resample_from_infostate(player, rng.rand))
field = PolicyBot(args.field, seed=0)

rewards = []
for _ in range(args.games):
    state = game.new_initial_state()
    while not state.is_terminal():
        if state.is_chance_node():
            outcomes, probabilities = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(rng.choice(outcomes, p=probabilities))
        else:
            bot = searcher if state.current_player() == 0 else field
            state.apply_action(bot.step(state))
    rewards.append(state.returns()[0])

wins = sum(reward > 0 for reward in rewards)
low, high = binomtest(wins, args.games).proportion_ci(method="wilson")
print(f"ISMCTS won {wins} of {args.games} games against {args.field} (95%: {low:.2f}-{high:.2f})")
