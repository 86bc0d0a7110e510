import gc
import multiprocessing
import threading
import time
from functools import partial
from queue import SimpleQueue

import numpy as np
import pytest

from clans_env import BatchEnv
from clans_env.batch.threads import ThreadTeam


def play(batch, steps=60):
    return [batch.step(batch.sample_actions()) for _ in range(steps)]


def started(size, threads=1, players=3):
    batch = BatchEnv(size, players, seed=5, threads=threads, max_rounds=2, env_version=0)
    batch.reset()
    return batch


@pytest.mark.parametrize(("size", "threads"), [(1, 2), (63, 2), (124, 2), (200, 7)])
def test_the_thread_count_changes_no_result(size, threads, players):
    alone = play(started(size, 1, players))
    assert any(step.truncated.any() or step.terminated.any() for step in alone)
    np.testing.assert_equal(play(started(size, threads, players)), alone)


def test_drawing_ahead_changes_no_sample():
    sampler, other = started(70, threads=2), started(70)
    first = sampler.sample_actions()
    sampler.step(first)
    ahead = sampler.sample_actions()
    other.step(first)  # it has not sampled, so it draws nothing ahead
    other.sample_actions()
    np.testing.assert_equal(other.sample_actions(), ahead)
    np.testing.assert_equal(other.sample_actions(), sampler.sample_actions())
    assert not np.array_equal(sampler.sample_actions(), ahead)


def send_play(batch, results):
    results.put(play(batch, 5))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_a_threaded_batch_plays_on_in_a_child_process(method):
    batch = started(10, threads=2)
    context = multiprocessing.get_context(method)
    results = context.Queue()
    child = context.Process(target=send_play, args=(batch, results), daemon=True)
    child.start()
    np.testing.assert_equal(results.get(timeout=300), play(batch, 5))
    child.join()


def test_threads_end_with_their_batch():
    before = set(threading.enumerate())
    batch = started(10, threads=3)
    team = set(threading.enumerate()) - before
    del batch
    gc.collect()
    for thread in team:
        thread.join(60)
    assert len(team) == 2 and not any(thread.is_alive() for thread in team)


@pytest.mark.parametrize("failing", [0, 1])
def test_an_interruption_waits_for_the_other_threads(failing):
    done, all_running = [], threading.Barrier(3)

    def interrupt():
        all_running.wait(60)
        raise KeyboardInterrupt

    tasks = [lambda: (all_running.wait(60), time.sleep(0.02), done.append(True))] * 3
    tasks[failing] = interrupt
    with pytest.raises(KeyboardInterrupt):
        ThreadTeam(3).run(tasks)
    assert len(done) == 2


def test_each_task_runs_once_whoever_claims_it():
    team = ThreadTeam(4)
    for _ in range(500):
        done = []
        team.run([partial(done.append, task) for task in range(4)])
        assert sorted(done) == [0, 1, 2, 3]


def test_offers_do_not_pile_up_for_a_thread_that_never_wakes(monkeypatch):
    inboxes, done = SimpleQueue(), []
    monkeypatch.setattr("clans_env.batch.threads._serve", inboxes.put)
    team = ThreadTeam(2)
    for _ in range(10):
        team.run([lambda: done.append(1)] * 2)
    assert len(done) == 20 and inboxes.get(timeout=60).qsize() == 1
