"""Search without cheating: try each guess in worlds drawn from what the seat can see."""

import numpy as np

from clans_env import Game, Phase, describe_action


def play_out(game: Game, rng: np.random.Generator) -> tuple[float, ...]:
    while not game.is_over:
        actions = game.legal_actions()
        game.step(actions[rng.integers(len(actions))])
    return game.rewards


def action_values(game: Game, seat: int, worlds: int, rng: np.random.Generator) -> dict[int, float]:
    """Return each legal action's mean reward, when all play at random after it."""
    values = dict.fromkeys(game.legal_actions(), 0.0)
    for _ in range(worlds):
        world = game.resample(seat, rng)  # hidden cards and the deck's order are drawn afresh
        for action in values:
            trial = world.clone()
            trial.step(action)
            values[action] += play_out(trial, rng)[seat] / worlds
    return values


rng = np.random.default_rng(0)
game = Game(num_players=2, seed=0)
while game.to_move is not None:
    if game.to_move == 0 and game.phase == Phase.GUESSING:
        values = action_values(game, seat=0, worlds=10, rng=rng)
        action = max(values, key=values.__getitem__)
        print(f"{describe_action(action)}: worth {values[action]:+.2f}")
    else:
        action = rng.choice(game.legal_actions())
    game.step(action)

print("Winners:", game.winners)
