"""Ways to play a game in a test."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pettingzoo

from clans_env import AddExtra, Guess, Phase, Place, Reveal, Status, decode_action

# Before 1.28, PettingZoo's api_test objects to any Dict observation from outside PettingZoo.
API_TEST_WARNINGS = "ignore" if pettingzoo.__version__ < "1.28" else "error"


def random_action(mask, rng):
    return int(rng.choice(np.flatnonzero(mask)))


def random_actions(masks, rng):
    """Return a legal action for each mask, or any action where none is legal."""
    return (rng.random(masks.shape) * masks).argmax(axis=1)


def turns(game, rng):
    """Play at random to the end, yielding before each move and after the last."""
    while not game.is_over:
        yield game
        game.step(rng.choice(game.legal_actions()))
    yield game


def play_out(game, rng):
    *_, finished = turns(game, rng)
    return finished


def play_aec(env, rng, steps=10_000):
    """Play at random in a PettingZoo environment, and return what `last` showed at each turn."""
    trace = []
    for agent in env.agent_iter(steps):
        seen, reward, terminated, truncated, _ = env.last()
        trace.append((agent, seen["observation"].tobytes(), reward, terminated, truncated))
        env.step(None if terminated or truncated else random_action(seen["action_mask"], rng))
    return trace


def lay_out(game, placements, extras=(0, 1, 2)):
    """Add the round's extras to the rows in `extras`, then place each seat's explorers."""
    for row in extras:
        if game.phase == Phase.EXTRA:
            game.step(AddExtra(row))
    while game.phase == Phase.PLACEMENT:
        game.step(Place(placements[game.to_move]))


def target(game, guess):
    """Return the clan that a guess by the seat to move is aimed at."""
    players = game.num_players
    return (game.to_move + guess.offset) % players if guess.offset < players else guess.offset


def turn_up(game, hit=lambda seat, clan, row: False):
    """Turn up the first card on offer, naming its value if `hit` says so and another if not."""
    move = decode_action(game.legal_actions()[0])
    if not isinstance(move, Reveal):
        clan = target(game, move)
        value = game.view(all_seeing=True).cards[clan][move.row].value
        named = value if hit(game.to_move, clan, move.row) else value % 5 + 1
        move = Guess(move.offset, move.row, named)
    game.step(move)


def play_round(game, placements, extras=(0, 1, 2), hit=lambda seat, clan, row: False):
    lay_out(game, placements, extras)
    while game.phase == Phase.GUESSING:
        turn_up(game, hit)


def face_down(game):
    cards = game.view().cards
    return [
        (clan, row)
        for clan in range(len(cards))
        for row in range(4)
        if cards[clan][row].status == Status.FACE_DOWN
    ]


class FirstLegal:
    """A policy that plays the lowest legal id, and keeps what it was shown."""

    def __init__(self):
        self.seen = []

    def act(self, observations, action_masks, rng):
        self.seen += list(observations.copy())
        return action_masks.argmax(axis=1)


def as_version_4(path):
    """Return a file of lone games as we write it now."""
    text = re.sub(r'"version":\d', '"version":4', path.read_text("utf-8"))
    return text.replace('"chance":', '"series":{"game":1,"games":1},"chance":')


def uninstall(monkeypatch, library):
    """Make a drawing library missing, as it would be for a process that has not yet drawn."""
    monkeypatch.setitem(sys.modules, library, None)
    for name in [name for name in sys.modules if name.startswith("clans_env.render.picture")]:
        monkeypatch.delitem(sys.modules, name)


def on_another_thread(task):
    """Locks tell threads apart as they do processes."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(task).result()
