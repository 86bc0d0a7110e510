"""Bringing a table to the moment that a test needs."""

SECOND_IN_ROUND_1 = "random", "@Ada"  # at a site's first table


def play_until(site, key, reached):
    while not reached(state := site.turn(key)):
        site.answer(key, state["question"])
    return state


def asks(kind):
    return lambda state: state["question"]["moves"][0]["kind"] == kind


def peoples_moves(site):
    """Stop the server, and return each move that a person made, with its time."""
    site.stop()
    (record,) = site.records()
    return [(record.game.actions[each.move], each.seconds) for each in record.human_moves]
