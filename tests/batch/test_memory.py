import ctypes
import sys
import tracemalloc
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

from clans_env import BatchEnv, OpponentPool
from clans_env.arena import evaluate
from clans_env.batch import lockstep, memory, seated
from clans_env.cli import main
from clans_env.envs import learner
from clans_env.envs.learner import extra_bytes

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")


@pytest.fixture
def traced():
    warm = BatchEnv(1)
    warm.reset()
    warm.step(warm.sample_actions())
    tracemalloc.start()
    yield tracemalloc.get_traced_memory
    tracemalloc.stop()


@pytest.mark.parametrize("copy", [False, True])
@pytest.mark.parametrize(("version", "promised"), [(0, 1000), (1, 2000)])
def test_a_batch_needs_no_more_than_it_asks_room_for(traced, copy, version, promised):
    batch = BatchEnv(20_000, 5, seed=0, copy=copy, env_version=version)
    step = batch.reset()
    for _ in range(3):
        step = batch.step(batch.sample_actions())
    allowed = (lockstep._BYTES_WITH_COPIES if copy else lockstep._BYTES_PER_GAME)[version]
    assert step.observation.nbytes < traced()[1] < allowed * batch.num_envs
    assert copy or traced()[1] < promised * batch.num_envs


@pytest.mark.parametrize("version", [0, 1])
def test_a_vector_environment_needs_no_more_than_it_asks_room_for(traced, version):
    def peak(size):
        tracemalloc.reset_peak()
        before = traced()[0]
        envs = gymnasium.make_vec(f"Clans-v{version}", size, num_players=5, opponents=Lowest())
        result = envs.reset(seed=0)
        for _ in range(3):
            result = envs.step(result[-1]["action_mask"].argmax(axis=1))
        return traced()[1] - before

    peak(1)
    assert peak(5000) < (seated.BYTES_PER_GAME + extra_bytes(version, floats=version)) * 5000


class Lowest:
    def act(self, observations, masks, rng):
        return masks.argmax(axis=1)


class Hoards:
    def __init__(self, size=10_000):
        self.size = size

    def initial_memory(self, count):
        return np.zeros((count, self.size), np.int8)

    def step(self, observations, masks, memory, rng):
        return masks.argmax(axis=1), memory + 1


@pytest.mark.parametrize(
    "opponents",
    ["reader", Hoards(), [Hoards(), "random"] * 2, OpponentPool([Hoards() for _ in range(25)])],
    ids=["reader", "one", "list", "pool"],
)
def test_memories_need_about_what_they_ask_room_for(traced, monkeypatch, opponents):
    def peak(size, steps):
        tracemalloc.reset_peak()
        before = traced()[0]
        envs = gymnasium.make_vec(
            "Clans-v1", size, num_players=5, opponents=opponents, max_rounds=1
        )
        result = envs.reset(seed=0)
        for _ in range(steps):
            result = envs.step(result[-1]["action_mask"].argmax(axis=1))
        return traced()[1] - before

    asked = []
    monkeypatch.setattr(learner, "check_room", lambda _, needed, __: asked.append(needed))
    tracemalloc.stop()  # it would make a first compilation crawl
    peak(2, 3)
    tracemalloc.start()
    used = peak(500, 3 if opponents == "reader" else 30)  # long enough to seat a pool many times
    assert 0.6 * asked[-1] < used < asked[-1]
    assert opponents == "reader" or used < 500 * 4 * 10_000 * 2.5


def test_memories_that_would_not_fit_are_refused_before_any_game(monkeypatch):
    monkeypatch.setattr(memory, "_rooms", lambda: [(4 * 10**9, "a cap")])
    with pytest.raises(ValueError, match=r"20,000 games need .* a memory for each seat"):
        gymnasium.make_vec("Clans-v1", 20_000, num_players=5, opponents="reader")
    envs = gymnasium.make_vec("Clans-v1", 1000, opponents="random")
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="a memory for each seat"):
        envs.set_opponents(Hoards(10**6))
    assert envs.opponents == "random"
    with pytest.raises(ValueError, match="memories of Hoards and random"):
        evaluate(Hoards(10**6), "random", games=10**5)


def test_the_arena_blames_no_policy_when_memory_runs_out(capsys):
    with pytest.raises(MemoryError):
        evaluate(RunsOut(), "random", games=3)
    assert main(["arena", f"{__name__}:RunsOut", "random", "--games", "3", "--quiet"]) == 1
    assert "not enough memory. It ran out while" in capsys.readouterr().err


class RunsOut:
    def act(self, observations, masks, rng):
        raise MemoryError


@pytest.mark.parametrize("threads", [1, 2])
def test_stepping_keeps_nothing(traced, threads):
    batch = BatchEnv(16, seed=0, threads=threads, copy=False)
    batch.reset()
    held = []
    for _ in range(2):
        for _ in range(500):
            batch.step(batch.sample_actions())
        held.append(traced()[0])
    assert held[1] - held[0] < 500 * 8  # less than a pointer a step


@pytest.mark.parametrize("make", [BatchEnv, lambda size: gymnasium.make_vec("Clans-v0", size)])
def test_a_size_that_no_machine_holds_is_refused(make):
    with pytest.raises(ValueError, match=r"1,000,000,000,000 games need .* Lower num_envs"):
        make(10**12)


@on_posix
@pytest.mark.parametrize(
    ("files", "bound"),
    [
        ({"proc/meminfo": "MemTotal: 99999999 kB\nMemAvailable:  2000 kB\n"}, "this machine"),
        ({"proc/self/cgroup": "0::/\n", "cg/memory.max": "2000000\n"}, "cgroup"),
        (
            {
                "proc/self/cgroup": "0::/job/step\n",
                "proc/self/status": "RssAnon:\t 1000000 kB\n",
                "cg/job/step/memory.max": "max\n",
                "cg/job/memory.max": "1026000000\n",
            },
            "cgroup",
        ),
        (
            {
                "proc/self/cgroup": "5:cpu:/a\n4:blkio,memory:/b\n",
                "cg/memory/b/memory.limit_in_bytes": "2000000\n",
            },
            "cgroup",
        ),
    ],
)
def test_the_tightest_limit_is_named(tmp_path, monkeypatch, files, bound):
    monkeypatch.setattr(memory, "_PROC", tmp_path / "proc")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path / "cg")
    assert BatchEnv(4000, env_version=0).num_envs == 4000  # with no such files, as on macOS
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert BatchEnv(1000, env_version=0).num_envs == 1000
    with pytest.raises(ValueError, match=bound):
        BatchEnv(4000, env_version=0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_address_space_limit_is_respected():
    import resource

    used = memory._sizes(memory._PROC / "self/status")["VmSize"]
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + 2 * 10**8, before[1]))
    try:
        with pytest.raises(ValueError, match="ulimit -v"):
            BatchEnv(200_000)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def test_windows_is_asked_what_may_be_committed(monkeypatch):
    def answer(status):
        status[4] = 2_000_000
        return status[0] == ctypes.sizeof(status)

    windows = SimpleNamespace(kernel32=SimpleNamespace(GlobalMemoryStatusEx=answer))
    monkeypatch.setattr(ctypes, "windll", windows, raising=False)
    monkeypatch.setattr(memory, "sys", SimpleNamespace(platform="win32"))
    assert BatchEnv(1000, env_version=0).num_envs == 1000
    with pytest.raises(ValueError, match="this machine"):
        BatchEnv(4000, env_version=0)
