"""How much of an exact best response's gain the value search finds, in the small games.

Run it as `python -m tests.endgames.value_search [POLICY ...]`.
"""

import sys

from clans_env import endgames
from clans_env.agents import ValueSearch
from clans_env.endgames.response import best_responses
from tests.endgames.solver import plan_by, rewards, searched, tree_of


def gains(target, name):
    """Return the search's expected reward against `target`, and the best response's, exactly."""
    tree, search = tree_of(name), ValueSearch(target)
    plan = plan_by(tree, target)
    found = [rewards(tree, searched(tree, plan, seat, search, 1e-7))[seat] for seat in (0, 1)]
    return sum(found) / 2, best_responses(tree, plan)[0].mean()


if __name__ == "__main__":
    for policy in sys.argv[1:] or ["champion", "reader", "duelist", "train-echo"]:
        for game in endgames.ROUNDS + endgames.NAMES:
            found, best = gains(policy, game)
            print(f"{policy:12}{game:14}{found:7.3f} of {best:.3f}", flush=True)
