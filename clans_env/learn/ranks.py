"""One trainer as several processes, or ranks, on torch.distributed: here or under torchrun."""

import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar, cast
from unittest.mock import patch

import torch
from torch import Tensor, distributed
from torch.distributed import FileStore  # type: ignore[attr-defined]
from torch.nn import Module
from torch.optim import Optimizer

from clans_env.agents.modules.state import fill, tensors_of
from clans_env.support.checks import whole_number

MAX_WORKERS = 256
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_LOOPBACK = {"linux": "lo", "darwin": "lo0"}.get(sys.platform)
_LOST = (
    "Another rank has stopped: it failed, was killed or cannot be reached. Run the command again "
    "to resume, with any number of ranks."
)
T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    """This process's place among `count`. Every rank must call the methods in the same order.

    They raise `ConnectionError` once any rank is gone.
    """

    rank: int = 0
    count: int = 1

    def part_of(self, total: int) -> int:
        """Return this rank's part of a number that is split as evenly as it can be."""
        return len(range(self.rank, total, self.count))

    def share(self, value: T) -> T:
        """Return rank 0's value. It travels as a pickle, so the ranks must trust each other."""
        box = [value]
        if self.count > 1:
            with _reaching_the_others():
                distributed.broadcast_object_list(box)
        return box[0]

    def copy_states(self, *parts: Module | Optimizer) -> None:
        """Make networks and optimisers equal to those of rank 0."""
        if self.count == 1:
            return
        for part in parts:
            if isinstance(part, Module):
                tensors = self.share({} if self.rank else _on_cpu(tensors_of(part)))
                if self.rank:
                    fill(part, tensors)
            else:
                moments = self.share({} if self.rank else _on_cpu(part.state_dict()))
                if self.rank:
                    part.load_state_dict(moments)

    def own_device(self, name: T) -> T:
        """Give each rank a GPU of its own, if "cuda" is asked for. Nothing else claims one."""
        if self.count > 1 and str(name) == "cuda" and torch.cuda.is_available():
            local_rank = int(os.environ.get("LOCAL_RANK", self.rank))
            torch.cuda.set_device(local_rank % torch.cuda.device_count())
        return name

    def average_gradients(self, network: Module | Iterable[Tensor]) -> None:
        """Average those of a network, or of any parameters."""
        if self.count > 1:
            parameters = network.parameters() if isinstance(network, Module) else network
            trained = [each for each in parameters if each.requires_grad]
            # One message, of one size: a rank's moves may have left some parameters unused.
            gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in trained]
            total = torch.cat([each.flatten() for each in gradients]).cpu()
            with _reaching_the_others():
                distributed.all_reduce(total)
            means = torch.split(total / self.count, [each.numel() for each in trained])
            for parameter, gradient, mean in zip(trained, gradients, means, strict=True):
                parameter.grad = gradient.copy_(mean.view_as(gradient))


ALONE = Ranks()


def run_ranks(train: Callable[[Ranks], T], workers: int = 1) -> T:
    """Call `train` in `workers` local processes, and return its result in this one, rank 0.

    Under torchrun, which has started the processes already, call it as this one's rank. For more
    than one worker, `train` must pickle, and a script needs `if __name__ == "__main__"`.
    """
    workers = whole_number("--workers", workers, 1, MAX_WORKERS)
    if (count := _started_by_torchrun()) > 1:
        if workers > 1:
            raise ValueError("torchrun starts the ranks. Use its --nproc-per-node, not --workers.")
        return _take_part(train, Ranks(int(os.environ["RANK"]), count), None)
    if workers == 1:
        return train(ALONE)
    with _local_ranks(train, workers) as meeting:
        return _take_part(train, Ranks(0, workers), meeting)


def usable_workers(threads: int) -> int:
    """Return how many local ranks there are cores for. Under torchrun, a process is one rank."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # a container's quota, which is "max" if it has none
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        cores = min(cores, quota // period)
    return 1 if _started_by_torchrun() > 1 else max(cores // threads, 1)


def _started_by_torchrun() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 0


@contextmanager
def _local_ranks(train: Callable[[Ranks], object], count: int) -> Iterator[str]:
    """Start every rank but the first, and yield the file at which they all meet."""
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        meeting = str(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "ranks")
        if _LOOPBACK:
            stack.enter_context(patch.dict(os.environ, GLOO_SOCKET_IFNAME=_LOOPBACK))
        starting = []
        for rank in range(1, count):
            ready, report = context.Pipe(duplex=False)
            arguments = train, Ranks(rank, count), meeting, torch.get_num_threads(), report
            process = context.Process(target=_work, args=arguments, daemon=True)
            try:
                process.start()
            except (pickle.PicklingError, AttributeError, TypeError, RuntimeError) as error:
                raise ValueError(
                    f"Cannot send the run to another rank: {error}. Pass classes that are defined "
                    "at the top of a module, or use one worker."
                ) from error
            stack.callback(process.join)
            stack.callback(process.kill)  # it has nothing to save
            report.close()
            starting.append(stack.enter_context(ready))
        for ready in starting:  # torch would wait half an hour for one that died as it started
            try:
                ready.recv()
            except EOFError:
                raise ConnectionError(_LOST) from None
        yield meeting


def _work(
    train: Callable[[Ranks], object], ranks: Ranks, meeting: str, threads: int, report: Connection
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # rank 0 hears Ctrl-C, saves, and ends this
    torch.set_num_threads(threads)
    try:
        report.send(None)
        _take_part(train, ranks, meeting)
    except ConnectionError:
        sys.exit(1)  # rank 0 says so, if it is still there
    except (ValueError, OSError) as error:
        sys.exit(f"Error in rank {ranks.rank}: {error}")


def _take_part(train: Callable[[Ranks], T], ranks: Ranks, meeting: str | None) -> T:
    with _reaching_the_others():
        # Not as a URL, whose escapes torch would take for part of the path.
        store = FileStore(meeting, ranks.count) if meeting else None
        distributed.init_process_group("gloo", store=store, world_size=ranks.count, rank=ranks.rank)
    try:
        result = train(ranks)
        with suppress(RuntimeError):  # nobody leaves early, but by now the work is safe
            distributed.barrier()
        return result
    finally:
        distributed.destroy_process_group()


def _on_cpu(state: T) -> T:
    """A pickled tensor returns to its device, so every rank would load it onto rank 0's GPU."""
    if isinstance(state, dict):
        return cast(T, {key: _on_cpu(value) for key, value in state.items()})
    return cast(T, state.cpu()) if isinstance(state, Tensor) else state


@contextmanager
def _reaching_the_others() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ConnectionError(f"{_LOST} Torch says: {str(error).splitlines()[0]}") from error
