"""The training scripts, at toy sizes."""

import ast
import json
import re
import shlex
import shutil
import signal
import sys
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

from clans_env import (
    AddExtra,
    BatchEnv,
    Game,
    Guess,
    Place,
    Reveal,
    decode_observation,
    load_deck,
    load_policy,
)
from clans_env.cli import main as clans
from clans_env.learn import (
    SlotNetwork,
    TrainingRun,
    TrainingSettings,
    claim_folder,
    interrupted_by_termination,
    train,
)
from clans_env.support.archives import write_archive
from tests.helpers import on_another_thread
from tests.processes import ROOT
from training import champion, duelist, habits, quickstart, reader, selfplay
from training.champion import Lesson, blend
from training.command import run

DATA = ROOT / "tests" / "data"
TOY = {"width": 8, "depth": 1, "games": 8, "horizon": 16, "evaluation_games": 12}
STAGE = replace(
    champion.TABLES,
    **TOY,
    steps=1024,
    players=(2, 5),
    minibatches=2,
    checkpoints=2,
    evaluate_against=("counter",),
    bfloat16=False,
)
SELFPLAY = selfplay.Settings(
    **TOY,
    steps=512,
    batch_size=64,
    checkpoints=4,
    exploiter_steps=128,
    pool_size=2,
    evaluate_against=("counter",),
)
TRAINERS = pytest.mark.parametrize(
    ("script", "settings"),
    [(champion.snapshots, STAGE), (selfplay.main, SELFPLAY)],
    ids=["champion", "selfplay"],
)


def checkpoint(folder):
    with np.load(folder / "checkpoint.npz") as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays


def test_the_quickstart_learns_and_reports(tmp_path, capsys, monkeypatch):
    def smaller(*arguments, usual=quickstart.MaskablePPO, **options):
        options["policy_kwargs"] |= {"width": 32, "depth": 1}
        return usual(*arguments, **options | {"n_steps": 16})

    monkeypatch.setattr(quickstart, "MaskablePPO", smaller)
    out = tmp_path / "agent.npz"
    quickstart.main(out, steps=170_000, evaluation_games=900)
    lines = capsys.readouterr().out.splitlines()
    assert "against counter" in lines[-1]
    assert "equal share 0.333" in lines[-1]
    assert float(lines[-1].split("[")[1].split(",")[0]) > 1 / 3  # the interval's low end
    assert load_policy(out).env_version == 1


class KeepsTheThree:
    def act(self, observations, action_masks, rng):
        placement = Place([5, 4, 2, 1]).id
        others = load_policy("random").act(observations, action_masks, rng)
        return np.where(action_masks[:, placement], placement, others)


def test_habits_count_the_kept_card(capsys):
    habits.main(f"{__name__}:KeepsTheThree", players=(3,), games=30)
    assert "| 3 | 0%, 0%, 100%, 0%, 0% |" in capsys.readouterr().out


def test_a_blend_plays_the_mean_of_its_teachers_moves():
    teachers = [SlotNetwork(8, 1, seed=0) for _ in range(2)]
    for teacher, value in zip(teachers, (1, 5), strict=True):
        teacher.biases["scores"].data[value - 1] = 12  # it names that value whenever it guesses
    pupil, rng = SlotNetwork(8, 1, seed=1), np.random.default_rng(0)
    lesson = Lesson(BatchEnv(16, 2), teachers, rng)
    blend(pupil, [lesson], replace(champion.BLEND, steps=20_000, games=16, players=2))
    game = Game(2, seed=0)
    for move in AddExtra(0), Place([1, 2, 3, 4]), Place([1, 2, 3, 4]):
        game.step(move)
    seen, mask = game.observe(game.to_move)
    odds = pupil.to_policy().probabilities(seen[None], mask[None])[0]
    by_value = odds[Guess(1, 0, 1).id : Reveal(0).id].reshape(-1, 5).sum(axis=0)
    assert by_value == pytest.approx([0.5, 0, 0, 0, 0.5], abs=0.1)


def test_the_champions_recipe_runs_its_stages_and_resumes_past_them(tmp_path, monkeypatch, capsys):
    toy = {"steps": 1024, "checkpoints": 2, "minibatches": 2, "evaluate_against": ()} | TOY
    monkeypatch.setattr(champion, "TABLES", replace(champion.TABLES, **toy, players=(2, 5)))
    monkeypatch.setattr(champion, "DUELS", replace(champion.DUELS, **toy))
    monkeypatch.setattr(champion, "BLEND", replace(champion.BLEND, steps=1, games=8))
    digests = []
    for _ in range(2):
        champion.main(tmp_path)
        digests.append(load_policy(tmp_path / "weights.npz").digest)
    assert capsys.readouterr().out.count("Resuming") == 2
    snapshots = {load_policy(path).digest for path in tmp_path.glob("*/snapshot-*.npz")}
    assert len(snapshots) == 4
    assert digests[0] == digests[1] not in snapshots
    assert load_policy(tmp_path / "weights.npz").env_version == 0


def test_no_recipe_leans_on_the_trainers_defaults():
    tree = ast.parse((ROOT / "training" / "recipe.py").read_text("utf-8"))
    plain = next(each.value for each in tree.body if isinstance(each, ast.Assign))
    unstated = {each.name for each in fields(TrainingSettings)} - {x.arg for x in plain.keywords}
    users = {"out", "seed", "deck", "position", "workers", "device", "threads", "bfloat16"}
    assert unstated == users


@TRAINERS
@pytest.mark.draws
def test_a_killed_run_resumes_with_all_that_it_saved(script, settings, tmp_path, monkeypatch):
    settings, save = replace(settings, out=tmp_path), TrainingRun.save

    def die_after_half(run, *state):
        save(run, *state)
        if run.step >= settings.steps // 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TrainingRun, "save", die_after_half)
        script(settings)
    header, arrays = checkpoint(tmp_path)
    assert header["step"] == settings.steps // 2
    assert any(name.startswith("optimizer") for name in arrays)

    restore, restored = TrainingRun.restore, []

    def save_again(run, *state):
        restore(run, *state)
        save(run, *state)
        restored.append(checkpoint(tmp_path))

    monkeypatch.setattr(TrainingRun, "restore", save_again)
    script(settings)
    np.testing.assert_equal(restored, [(header, arrays)])
    header, _ = checkpoint(tmp_path)
    assert header["step"] == settings.steps
    assert all(len(curve) == settings.checkpoints for curve in header["curves"].values())
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert list(tmp_path.glob("events.out.tfevents*"))


@TRAINERS
def test_a_version_1_checkpoint_resumes(script, settings, tmp_path, capsys):
    name = "selfplay" if settings is SELFPLAY else "allseats"
    shutil.copy(DATA / f"checkpoint_v1_{name}.npz", tmp_path / "checkpoint.npz")
    script(replace(settings, out=tmp_path, env_version=0))
    assert f"from step {settings.steps // 2}" in capsys.readouterr().out
    assert checkpoint(tmp_path)[0]["step"] == settings.steps


@TRAINERS
def test_the_seed_decides_a_run_on_a_custom_deck(script, settings, tmp_path):
    digests = []
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        out = tmp_path / name
        script(replace(settings, out=out, seed=seed, checkpoints=1, deck=DATA / "deck_v1.toml"))
        digests.append(load_policy(out / "weights.npz").digest)
    assert digests[0] == digests[1] != digests[2]


def test_the_league_keeps_its_newest_snapshots_and_exploiters(tmp_path):
    selfplay.main(replace(SELFPLAY, out=tmp_path, players=2))
    league = checkpoint(tmp_path)[0]["notes"]["league"]
    assert sorted(league) == ["exploiter-256", "exploiter-384", "snapshot-384", "snapshot-512"]


def test_another_runs_folder_is_refused_and_left_alone(tmp_path):
    shutil.copy(DATA / "checkpoint_v1_allseats.npz", path := tmp_path / "checkpoint.npz")
    before = path.read_bytes()
    with pytest.raises(ValueError, match="width = 8, not 16"):
        champion.snapshots(replace(STAGE, out=tmp_path, width=16))
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [before]
    path.write_bytes(before[:-100])
    with pytest.raises(ValueError, match="damaged"):
        champion.snapshots(replace(STAGE, out=tmp_path))


def test_a_run_that_0_3_began_with_its_default_version_resumes(tmp_path, capsys):
    settings = replace(SELFPLAY, out=tmp_path, steps=1, env_version=0)
    selfplay.main(settings)
    header, arrays = checkpoint(tmp_path)
    header["settings"]["env_version"] = None
    write_archive(tmp_path / "checkpoint.npz", header, arrays)
    with pytest.raises(ValueError, match="or env_version"):
        selfplay.main(replace(settings, env_version=1))
    selfplay.main(settings)
    assert "Resuming" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["allseats", "recurrent", "exploit_script"])
def test_a_retired_scripts_folder_draws_and_is_a_start(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("old").mkdir()
    shutil.copy(DATA / f"checkpoint_v1_{name}.npz", "old/checkpoint.npz")
    header, arrays = checkpoint(Path("old"))
    assert clans(["curves", "old", "--out", "curves.png"]) == 0
    shown = capsys.readouterr().out
    assert header["curves"] and all(field.rpartition(",")[0] in shown for field in header["curves"])

    still = {"games": 8, "minibatches": 2, "steps": 1, "learning_rate": 0, "evaluate_against": ()}
    train(out="new", start="old", **still)
    own = "average/" if name == "allseats" else "network/"
    for key, new in checkpoint(Path("new"))[1].items():
        if key.startswith("network/"):  # version 1 may have added inputs
            old = arrays[key.replace("network/", own)]
            np.testing.assert_array_equal(new[..., : old.shape[-1]], old)
    assert clans(["arena", "new/weights.npz", "--field", "random", "--games", "3"]) == 0


def test_the_changelogs_commands_for_the_retired_scripts_run(tmp_path, monkeypatch, capsys):
    text = (ROOT / "CHANGELOG.md").read_text("utf-8").partition("### Old defaults")[2]
    lines = text.replace("\\\n", "").replace("{0..19}", "19").splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("clans ")]
    small = {
        "train": "--steps 1 --games 16 --evaluation-games 1",
        "exploit": "--steps 16 --games 3 --max-rounds 1",
    }
    monkeypatch.chdir(tmp_path)
    assert len(commands) == 5
    for command in commands:
        assert clans([*command, *small[command[0]].split()]) == 0, capsys.readouterr().err


BAD = {
    "--steps 0": "steps must be",
    "--seed -1": "seed must be",
    "--device abacus": "cannot use --device",
    "--deck missing.toml": "missing.toml",
}


@pytest.mark.parametrize(
    ("script", "flags", "message"),
    [
        *(
            (script, *each)
            for script in (quickstart, selfplay, reader, duelist)
            for each in BAD.items()
        ),
        (quickstart, "--players 6", "from 2 to 5"),
        (selfplay, "--players 6", "from 2 to 5"),
        (selfplay, "--bots duelist", "does not play at --players 3"),
        (selfplay, "--pool-size 0", "pool_size"),
        (selfplay, "--bot-weight -1", "bot_weight must be"),
        (reader, "--caution nan", "--caution must be"),
        (reader, "--hunters 0.8", "0.9 or less"),
        (champion, "--scale 0", "--scale must be"),
        (champion, "--workers 0", "workers must be"),
        (habits, "duelist", "only at 2 players"),
    ],
)
def test_bad_flags_stop_before_anything_is_written(
    script, flags, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["script", *flags.split()])
    with pytest.raises(SystemExit) as stop:
        run(script.main, None)
    assert stop.value.code and message in f"{stop.value.code} {capsys.readouterr().err}"
    assert not list(tmp_path.iterdir())


@TRAINERS
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.usefixtures("heard_signals")
def test_a_run_saves_between_checkpoints_when_told_to_end(
    script, settings, name, tmp_path, monkeypatch
):
    settings, advance = replace(settings, out=tmp_path, checkpoints=1), TrainingRun.advance

    def then_signal(*args):
        advance(*args)
        signal.raise_signal(getattr(signal, name))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TrainingRun, "advance", then_signal)
        with interrupted_by_termination():
            script(settings)
    assert checkpoint(tmp_path)[0]["step"] == settings.steps // 4
    (tmp_path / f".{'0a' * 16}.tmp").touch()  # as a kill in the middle of a save leaves
    on_another_thread(lambda: script(settings))
    assert checkpoint(tmp_path)[0]["step"] == settings.steps
    assert not list(tmp_path.glob(".*"))


@TRAINERS
def test_a_folder_in_use_is_refused(script, settings, tmp_path):
    with claim_folder(tmp_path), pytest.raises(OSError, match="Another run is writing"):
        on_another_thread(lambda: script(replace(settings, out=tmp_path)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("out", ["checkpoint.npz", "checkpoint.npz/agent.npz", "."])
def test_the_quickstart_checks_its_output_before_it_trains(out, tmp_path, monkeypatch):
    shutil.copy(DATA / "checkpoint_v1_allseats.npz", tmp_path / "checkpoint.npz")
    monkeypatch.setattr(quickstart.MaskablePPO, "learn", None)
    with pytest.raises(OSError, match=r"Cannot write|is a clans-checkpoint file"):
        quickstart.main(tmp_path / out)


@TRAINERS
def test_diverged_training_is_called_that(script, settings, tmp_path):
    with pytest.raises(ValueError, match=r"diverged.*lower learning rate"):
        script(replace(settings, out=tmp_path, learning_rate=1e4))


@pytest.mark.parametrize("flag", ["bots", "evaluate_against"])
def test_a_run_is_not_resumed_once_a_bot_plays_differently(flag, tmp_path, monkeypatch, capsys):
    script, settings = selfplay.main, SELFPLAY
    settings = replace(settings, out=tmp_path, steps=1, **{flag: (f"{__name__}:KeepsTheThree",)})
    script(settings)
    script(settings)
    assert "Resuming" in capsys.readouterr().out
    monkeypatch.setattr(KeepsTheThree, "act", staticmethod(load_policy("counter").act))
    with pytest.raises(ValueError, match="KeepsTheThree's play"):
        script(settings)


def test_a_run_knows_a_deck_by_its_cards_however_it_is_given(tmp_path):
    settings, file = replace(STAGE, out=tmp_path), DATA / "deck_v1.toml"
    for deck in (file, vars(load_deck(file)), load_deck(file)):
        with TrainingRun(settings, deck) as run:
            run.save({}, [])
    with pytest.raises(ValueError, match="holds a run with deck"):
        TrainingRun(settings, None)


@pytest.mark.parametrize("start", [None, str(DATA / "weights_v1_slots.npz")], ids=["new", "old"])
def test_self_play_is_on_version_1(start, tmp_path):
    selfplay.main(replace(SELFPLAY, out=tmp_path, steps=256, checkpoints=2, start=start))
    assert load_policy(tmp_path / "weights.npz").env_version == 1


class KeepsTheThreeOnce:
    env_version = 1

    def initial_memory(self, count):
        return np.zeros(count, bool)

    def step(self, observations, action_masks, placed, rng):
        first, later = Place([5, 4, 2, 1]).id, Place([1, 2, 3, 4]).id
        placing = action_masks[:, first] == 1
        if placing.any():
            seen = decode_observation(observations[placing])
            assert np.array_equal(placed[placing], seen.last_slots.any(axis=(1, 2, 3)))
        others = load_policy("random").act(observations, action_masks, rng)
        return np.where(placing, np.where(placed, later, first), others), placed | placing


def test_habits_give_each_seat_its_memory(capsys):
    habits.main(f"{__name__}:KeepsTheThreeOnce", players=(3,), games=30)
    assert re.search(r"\| 3 \| 0%, 0%, \d\d%, 0%, \d\d% \|", capsys.readouterr().out)
