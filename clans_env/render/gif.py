"""A whole game as an animated GIF."""

from collections.abc import Iterator, Sequence

from clans_env.engine.state import MAX_PLAYERS
from clans_env.errors import brief, import_extra, listed
from clans_env.files import PathLike, write_atomically
from clans_env.game import Game
from clans_env.render.loading import require_pygame
from clans_env.render.scene import Scene, scene_now, scenes_since
from clans_env.render.viewpoint import Viewpoint, check_viewpoint, view_from
from clans_env.replays import rewound
from clans_env.view import Ending

__all__ = ["write_gif"]

LONGEST_NAME = 200  # characters; far more than fit, and the rest are not measured


def write_gif(
    game: Game,
    path: PathLike,
    *,
    viewpoint: Viewpoint = "public",
    players: Sequence[str] | None = None,
) -> None:
    """Draw a game from its deal to its latest move. `players` names each seat.

    `viewpoint` is "public", "all", a seat's number, or "agent" for whichever seat is to move.
    """
    if not isinstance(game, Game):
        raise ValueError(f"game must be a clans_env.Game, such as env.game, not {brief(game)}.")
    viewpoint = check_viewpoint(viewpoint, game.num_players)
    names = None if players is None else _check_names(players, game.num_players)
    require_pygame()
    import_extra("PIL", "render")
    from clans_env.render.gif_encoder import encode_gif
    from clans_env.render.picture import draw_scene

    frames = ((draw_scene(scene, names), scene.seconds) for scene in _scenes(game, viewpoint))
    with write_atomically(path) as file:
        encode_gif(frames, file)


def _check_names(players: Sequence[str], num_players: int) -> list[str]:
    names = listed("players", players, MAX_PLAYERS)
    if len(names) != num_players or not all(isinstance(name, str) for name in names):
        raise ValueError(f"players must be {num_players} names, one a seat, not {brief(players)}.")
    return [
        "".join(char if char.isprintable() else " " for char in name[:LONGEST_NAME])
        for name in names
    ]


def _scenes(game: Game, viewpoint: Viewpoint) -> Iterator[Scene]:
    replay, told = rewound(game), 0
    for action in (*game.actions, None):
        yield from scenes_since(told, view_from(viewpoint, replay, replay.to_move), replay.events)
        told = len(replay.events)
        if action is not None:
            replay.step(action)
    if game.ending == Ending.FORFEIT:
        replay.forfeit()
        yield scene_now(view_from(viewpoint, replay, None), replay.events)
