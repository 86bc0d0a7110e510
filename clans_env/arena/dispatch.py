"""Sending chunks to an executor, and taking their outcomes back in order."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Executor, Future

from clans_env.arena.chunk import Chunk, Played

# Chunks out at once, which bounds memory. Those that bring back their actions are far larger.
_IN_FLIGHT, _IN_FLIGHT_WITH_ACTIONS = 512, 32


def play_chunks(
    chunks: Iterable[Chunk], executor: Executor | None
) -> Generator[tuple[Chunk, Played], None, None]:
    """Yield each chunk with its outcome. Closing the generator cancels those not yet begun."""
    if executor is None:
        yield from ((chunk, chunk.play()) for chunk in chunks)
        return
    sent: deque[tuple[Chunk, Future[Played]]] = deque()
    try:
        for chunk in chunks:
            sent.append((chunk, executor.submit(chunk.play)))
            limit = _IN_FLIGHT_WITH_ACTIONS if chunk.keep_actions else _IN_FLIGHT
            while sent and (len(sent) >= limit or sent[0][1].done()):
                yield _outcome(*sent.popleft())
        while sent:
            yield _outcome(*sent.popleft())
    finally:
        for _, future in sent:
            future.cancel()


def _outcome(chunk: Chunk, future: Future[Played]) -> tuple[Chunk, Played]:
    try:
        return chunk, future.result()
    except (ValueError, ImportError):
        raise
    except Exception as error:
        names = " and ".join(repr(entrant.name) for entrant in chunk.match.entrants)
        raise ChildProcessError(
            f"No worker could finish deals {chunk.start} to {chunk.stop - 1} of {names}. "
            f"{type(error).__name__}: {error} Check that the workers are alive and that the "
            "policies can be pickled, or run without workers."
        ) from error
