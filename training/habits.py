"""Measure how a policy plays against itself."""

from dataclasses import dataclass

import numpy as np
import tyro

from clans_env import BatchEnv, Deck, Place, Policy, PolicyWithMemory, decode_action, load_policy
from clans_env.arena import evaluate
from training.script import DeckSettings, run_script

VALUES = range(1, 6)


@dataclass(frozen=True, kw_only=True)
class Settings(DeckSettings):
    policy: tyro.conf.Positional[str]
    """A built-in name, a weights file or module:name."""
    players: tuple[int, ...] = (2, 3, 4, 5)
    games: int = 5000

    positive = ("games",)


def kept_value(action: int) -> int:
    """Return the value that a placement keeps in hand, or 0 for any other action."""
    move = decode_action(action)
    return sum(VALUES) - sum(move.values) if isinstance(move, Place) else 0


def watch(policy: Policy, players: int, settings: Settings, deck: Deck | None) -> str:
    version = getattr(policy, "env_version", 0)
    batch = BatchEnv(settings.games, players, settings.seed, deck=deck, env_version=version)
    if isinstance(policy, PolicyWithMemory):
        memory = np.array(policy.initial_memory(settings.games * players))
    rng = np.random.default_rng([settings.seed, 1])
    step = batch.reset()
    first_player = step.player
    shares = np.zeros(settings.games)
    played = np.zeros(step.action_mask.shape[1], int)
    # Only each slot's first game counts, or short games would weigh more than long ones.
    live = np.arange(settings.games)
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
    margin = 1.96 * shares.std() / settings.games**0.5
    result = evaluate(
        policy, policy, num_players=players, games=settings.games, seed=settings.seed, deck=deck
    )
    cells = (
        str(players),
        ", ".join(f"{share:.0%}" for share in kept / kept.sum()),
        f"{result.won_by_backpacks + result.lost_by_backpacks:.0%}",
        f"{shares.mean():.3f} ± {margin:.3f}",
        f"{result.mean_rounds:.1f}",
    )
    return f"| {' | '.join(cells)} |"


def main(settings: Settings) -> None:
    policy, deck = load_policy(settings.policy), settings.load_deck()
    print(
        "| Players | Keeps back 1, 2, 3, 4, 5 | Won by backpacks | First player's share | Rounds |"
    )
    print("|---|---|---|---|---|")
    for players in settings.players:
        print(watch(policy, players, settings, deck), flush=True)


if __name__ == "__main__":
    run_script(Settings, main, __doc__)
