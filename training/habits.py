"""Measure how a policy plays against itself."""

from pathlib import Path

import numpy as np

from clans_env import BatchEnv, Place, Policy, PolicyWithMemory, decode_action, load_policy
from clans_env.arena import evaluate
from training.command import run

VALUES = range(1, 6)


def kept_value(action: int) -> int:
    """Return the value that a placement keeps in hand, or 0 for any other action."""
    move = decode_action(action)
    return sum(VALUES) - sum(move.values) if isinstance(move, Place) else 0


def watch(policy: Policy, players: int, games: int, seed: int, deck: Path | None) -> str:
    result = evaluate(policy, policy, num_players=players, games=games, seed=seed, deck=deck)
    version = getattr(policy, "env_version", 1)
    batch = BatchEnv(games, players, seed, deck=deck, env_version=version)
    if isinstance(policy, PolicyWithMemory):
        memory = np.array(policy.initial_memory(games * players))
    rng = np.random.default_rng([seed, 1])
    step = batch.reset()
    first_player = step.player
    shares = np.zeros(games)
    played = np.zeros(step.action_mask.shape[1], int)
    # Only each slot's first game counts, or short games would weigh more than long ones.
    live = np.arange(games)
    while len(live):
        actions = batch.sample_actions()
        seen, masks = step.observation[live], step.action_mask[live]
        if isinstance(policy, PolicyWithMemory):
            seats = live * players + step.player[live]
            actions[live], memory[seats] = policy.step(seen, masks, memory[seats], rng)
        else:
            actions[live] = policy.act(seen, masks, rng)
        played += np.bincount(actions[live], minlength=len(played))
        step = batch.step(actions)
        shares[live] = (step.rewards[live, first_player[live]] * (players - 1) + 1) / players
        live = live[~(step.terminated | step.truncated)[live]]

    kept = np.bincount([kept_value(action) for action in range(len(played))], played)[1:]
    margin = 1.96 * shares.std() / games**0.5
    cells = (
        str(players),
        ", ".join(f"{share:.0%}" for share in kept / kept.sum()),
        f"{result.won_by_backpacks + result.lost_by_backpacks:.0%}",
        f"{shares.mean():.3f} ± {margin:.3f}",
        f"{result.mean_rounds:.1f}",
    )
    return f"| {' | '.join(cells)} |"


def main(
    policy: str,
    /,
    players: tuple[int, ...] = (2, 3, 4, 5),
    games: int = 5000,
    seed: int = 0,
    deck: Path | None = None,
) -> None:
    """Print a row for each player count.

    Args:
        policy: A built-in name, a weights file or module:name.
    """
    loaded = load_policy(policy)
    for count in players:  # so that a count which it cannot play fails before the long runs
        evaluate(loaded, loaded, num_players=count, games=1, seed=seed, deck=deck)
    print(
        "| Players | Keeps back 1, 2, 3, 4, 5 | Won by backpacks | First player's share | Rounds |"
    )
    print("|---|---|---|---|---|")
    for count in players:
        print(watch(loaded, count, games, seed, deck), flush=True)


if __name__ == "__main__":
    run(main, __doc__)
