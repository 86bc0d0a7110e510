"""Entry points for games that move at their own pace: each call names the games that it means."""

from clans_env.engine import observation, rules
from clans_env.engine.actions import MASK, allows, write_mask
from clans_env.engine.chance import settle
from clans_env.engine.jit.compiler import ByteRows, Ints, Kernel, Seeds
from clans_env.engine.jit.intrinsics import as_record
from clans_env.engine.observation import OBSERVATION
from clans_env.engine.state import OVER, States


@Kernel
def deal(states: States, fresh: States, games: Ints, deals: Seeds) -> None:
    for place in range(len(games)):
        states[games[place]] = fresh[0]
        state = states[games[place]]
        state.seed = deals[place]
        settle(state)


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
    states: States, games: Ints, seats: Ints, sight: int, seen: ByteRows, masks: ByteRows
) -> None:
    for place in range(len(games)):
        state, seat = states[games[place]], seats[place]
        observation.observe(state, seat, sight, as_record(seen[place], OBSERVATION))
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
def play(states: States, games: Ints, actions: Ints) -> None:
    for place in range(len(games)):
        state = states[games[place]]
        rules.play(state, actions[place])
        settle(state)


@Kernel
def forfeit(states: States, games: Ints) -> None:
    for place in range(len(games)):
        rules.forfeit(states[games[place]])
