"""What exact exploitability costs, beside the answers that it needs from the policy."""

import tracemalloc
from dataclasses import dataclass
from time import process_time

from numpy.typing import ArrayLike

from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.registry import load_policy
from clans_env.endgames import ROUNDS, exploitability
from clans_env.spec.arrays import FloatRows

GAME = "war-v0"


@dataclass
class ExactCost:
    """One measure of the champion, in CPU time, with the tree yet to be unfolded."""

    states: int = 0  # in which it was asked
    answer_seconds: float = 0.0
    seconds: float = 0.0  # with the answers
    peak_bytes: int = 0


def exact_cost() -> ExactCost:
    cost, champion = ExactCost(), load_policy("champion")
    assert isinstance(champion, NetworkPolicy)

    class Timed(NetworkPolicy):
        def probabilities(self, observations: ArrayLike, action_masks: ArrayLike) -> FloatRows:
            start = process_time()
            probs = super().probabilities(observations, action_masks)
            cost.answer_seconds += process_time() - start
            cost.states += len(probs)
            return probs

    exploitability(champion, ROUNDS[0])  # which compiles, and takes the place of any kept tree
    tracemalloc.start()
    try:
        timed, start = Timed(champion._weights), process_time()
        exploitability(timed, GAME)
        cost.seconds, cost.peak_bytes = process_time() - start, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return cost
