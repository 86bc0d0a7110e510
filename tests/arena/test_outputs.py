"""No work is lost or doubled: real kills, hang-ups and limits, and outputs that are in use."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clans_env.arena import cross_table, evaluate
from clans_env.cli import main
from clans_env.support.files import hidden_name
from clans_env.support.outputs import claim_files
from tests.helpers import on_another_thread
from tests.processes import ROOT, run_clans

resource = pytest.importorskip("resource")

RUN = "arena tests.arena.bots:Signalled --field random --games 192 --quiet --record games.jsonl"
SAVED = f"{RUN} --json a.json"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def unbroken():
    """What a run that nothing stops leaves in its folder."""
    assert main(SAVED.split()) == 0
    files = contents()
    for name in files:
        Path(name).unlink()
    return files


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def clans(line, **variables):
    return run_clans(line, env=variables)


@pytest.mark.parametrize("recorded", [0, 144])
def test_a_killed_run_resumes_and_records_each_game_once(recorded, unbroken):
    assert clans(SAVED, SIGNAL="SIGKILL", RECORDED=str(recorded)).returncode == -9
    with Path("games.jsonl").open("ab") as file:  # as kills in the middle of writing leave them
        file.write(unbroken["games.jsonl"].splitlines()[recorded][:300])
    Path(f"{hidden_name(Path('a.json'))}{'0' * 16}.tmp").touch()
    assert main(SAVED.split()) == 1
    assert main([*SAVED.split(), "--resume"]) == 0
    assert contents() == unbroken


def test_games_that_others_added_after_a_kill_are_kept(unbroken):
    clans(SAVED, SIGNAL="SIGKILL", RECORDED="96")
    evaluate("counter", "random", games=3, record="games.jsonl")
    assert main([*SAVED.split(), "--resume"]) == 0
    lines = contents()["games.jsonl"].splitlines()
    assert lines[:96] + lines[99:] == unbroken["games.jsonl"].splitlines()


def test_a_full_disk_is_named_and_the_run_resumes(unbroken):
    room = len(unbroken["games.jsonl"]) * 3 // 5
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, {room, room})"
    stopped = run_clans(SAVED, first=limit)
    assert "Cannot write games.jsonl" in stopped.stderr
    assert contents()["games.jsonl"] == b"".join(unbroken["games.jsonl"].splitlines(True)[:96])
    assert main([*SAVED.split(), "--resume"]) == 0
    assert contents() == unbroken


def test_a_hang_up_saves_the_run(unbroken):
    assert clans(RUN, SIGNAL="SIGHUP", RECORDED="96").returncode == 130
    Path("arena-unfinished-1.json").rename("a.json")
    assert json.loads(contents()["a.json"])["matches"][0]["deals_played"] == 32
    assert main([*SAVED.split(), "--resume"]) == 0
    assert contents() == unbroken


@pytest.mark.skipif(sys.platform != "linux", reason="others do not say how much is in use")
def test_more_games_than_memory_holds_are_refused_at_once():
    line = "arena random counter --players 2 --games 100000000 --json a.json"
    refused = subprocess.run(
        [sys.executable, "-m", "clans_env", *line.split()],
        env=os.environ | {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2),
        capture_output=True,
        text=True,
    )
    assert "ulimit -v" in refused.stderr and "fewer games" in refused.stderr
    assert not contents()


def test_recording_does_not_save_the_whole_run_after_every_match(monkeypatch):
    saves = []
    monkeypatch.setattr("clans_env.arena.run.runner.write_json", lambda *_: saves.append(1))
    monkeypatch.setattr("clans_env.arena.run.runner._SAVE_SECONDS", 3600)
    cross_table(["random"] * 5, games=3, save="a.json", record="games.jsonl")
    assert len(saves) == 2


COMMANDS = [
    "arena random counter --games 3 --json",
    "arena random counter --games 3 --csv",
    "arena random counter --games 3 --heat-map",
    "bench --json",
    "bench --chart",
]


@pytest.mark.parametrize("line", [*COMMANDS, "arena random counter --record", "play --record"])
def test_an_output_in_use_is_refused(line, capsys):
    with claim_files([("a.svg", None)]):
        assert on_another_thread(lambda: main([*line.split(), "a.svg"])) == 1
    assert "Another run is writing a.svg" in capsys.readouterr().err
    assert not contents()


@pytest.mark.parametrize("line", COMMANDS)
@pytest.mark.parametrize("file", ["records_v1.jsonl", "weights_v1_slots.npz"])
def test_a_file_of_another_kind_is_never_replaced(line, file, capsys):
    shutil.copy(ROOT / "tests/data" / file, "a.svg")
    before = contents()
    assert main([*line.split(), "a.svg"]) == 1
    assert "a.svg exists and is a clans-" in capsys.readouterr().err
    assert contents() == before


def test_results_replace_earlier_results_and_nothing_else():
    line = "arena random counter --games 3 --json a --csv b"
    assert main(line.split()) == main(line.split()) == 0
    evaluate("random", "random", games=3, record="games.jsonl")
    Path("mine.py").write_text("print()")
    before = contents()
    for flags in ("--json b", "--csv a", "--json mine.py", "--csv mine.py"):
        assert main(f"arena random counter {flags}".split()) == 1
    with pytest.raises(FileExistsError, match="clans-record"):
        cross_table(["random", "counter"], games=3).write_json("games.jsonl")
    assert contents() == before


def test_a_failed_write_is_named_and_costs_nothing_else(capsys, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    assert main(["arena", "random", "counter", "--games", "3", "--csv", "a.csv"]) == 1
    out, err = capsys.readouterr()
    assert "95% interval" in out and "Cannot write a.csv: No space left" in err
