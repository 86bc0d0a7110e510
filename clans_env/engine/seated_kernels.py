"""Entry points for games that move at their own pace: each call names the games that it means."""

from clans_env.engine import log as logbook
from clans_env.engine import recall, rules
from clans_env.engine.choices import MASK, allows, write_mask
from clans_env.engine.jit.compiler import Kernel
from clans_env.engine.jit.intrinsics import as_record, clear
from clans_env.engine.state import States
from clans_env.spec.arrays import ByteRows, Bytes, Ints, Seeds
from clans_env.spec.game import OVER


@Kernel
def deal(
    states: States,
    logs: ByteRows,
    fresh: States,
    fresh_log: Bytes,
    games: Ints,
    deals: Seeds,
    series: int,
) -> None:
    """Start a series of `series` games or, if that is 0, the next game of the one in progress."""
    for place in range(len(games)):
        state, log = states[games[place]], logs[games[place]]
        if series:
            clear(log)
            logbook.this_round(log).games_after = series - 1
        else:
            logbook.open_next_game(state, log)
        states[games[place]] = fresh[0]
        state.seed = deals[place]
        if state.phase < OVER:
            logbook.enter_position(state, log, fresh_log)
        logbook.settle(state, log)


@Kernel
def waiting(states: States, holders: ByteRows, holder: int, games: Ints, seats: Ints) -> int:
    """List the games, and seats, in which `holder` is to move. Return how many there are."""
    count = 0
    for game in range(len(states)):
        state = states[game]
        games[count], seats[count] = game, state.to_move
        count += (state.phase != OVER) & (holders[game, state.to_move] == holder)
    return count


@Kernel
def observe(
    states: States,
    logs: ByteRows,
    games: Ints,
    seats: Ints,
    sight: int,
    obs: ByteRows,
    masks: ByteRows,
) -> None:
    """For version 0, `logs` may have no columns."""
    for place in range(len(games)):
        state, seat = states[games[place]], seats[place]
        recall.observe(state, logs[games[place]], seat, sight, obs[place])
        legal = rules.legal_choices(state) if seat == state.to_move else 0
        write_mask(legal, as_record(masks[place], MASK))


@Kernel
def first_illegal(states: States, games: Ints, actions: Ints) -> int:
    """Return the place of the first action that its game does not allow, or -1."""
    for place in range(len(games)):
        if not allows(rules.legal_choices(states[games[place]]), actions[place]):
            return place
    return -1


@Kernel
def play(states: States, logs: ByteRows, games: Ints, actions: Ints) -> None:
    for place in range(len(games)):
        state, log = states[games[place]], logs[games[place]]
        logbook.note_move(state, log, actions[place])
        rules.play(state, actions[place])
        logbook.settle(state, log)


@Kernel
def forfeit(states: States, games: Ints) -> None:
    for place in range(len(games)):
        rules.forfeit(states[games[place]])
