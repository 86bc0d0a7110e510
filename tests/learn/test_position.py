"""Training on games that all begin from one position."""

import shlex
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from clans_env import Game, endgames, load_policy
from clans_env.arena import plot_curves
from clans_env.cli import main
from clans_env.learn import TrainingSettings
from clans_env.learn.rollouts import Collector, load_opponents, win_share
from clans_env.support.archives import CHECKPOINT, read_archive, write_archive
from tests.endgames.test_positions import POSITIONS, toml_of
from tests.games import WON
from tests.learn.test_train import FLAGS, folder, toy  # noqa: F401

OPEN = {"players": 2, "rows": [[0], [1], [2], [3]]}


def collector_of(position, **settings):
    settings = TrainingSettings(position=position, opponents="random", **settings)
    shared = load_opponents(settings), settings, np.random.default_rng(0)
    return Collector(settings.rulesets()[0], 6, *shared)


def test_settings_take_the_positions_rules_and_refuse_others():
    settings = TrainingSettings(position="duel-v0")
    assert (settings.players, settings.max_rounds) == ((2,), 5)
    assert (TrainingSettings().players, TrainingSettings().max_rounds) == ((3,), 50)
    for given in {"players": [2, 3]}, {"max_rounds": 50}:
        with pytest.raises(ValueError, match="Leave out"):
            TrainingSettings(position="duel-v0", **given)


def test_the_learner_takes_each_seat_in_turn():
    collector = collector_of(OPEN)
    first = collector._turns.seats
    collector._deal(np.arange(6))
    assert first.sum() == 3 and np.array_equal(collector._observe()[0], 1 - first)


@pytest.mark.parametrize("series", [1, 3])
def test_a_game_that_ends_before_the_learners_turn_is_passed_over(series):
    collector = collector_of(WON, series=series)
    assert not collector._batch.over().any() and not collector._turns.seats.any()


def test_the_curve_gives_each_seat_the_same_weight():
    settings, policy = TrainingSettings(position=WON, evaluation_games=3), load_policy("random")
    assert win_share(policy, policy, settings.rulesets()[0], settings) == 0.5


def test_a_run_resumes_from_its_own_position_alone(capsys):
    command = ["train", "--out", "run", *FLAGS, "--opponents", "self", "random"]
    assert main([*command, "--position", "duel-v0"]) == 0
    toy("slot", opponents=["self", "random"], position="duel-v0")
    assert "Resuming" in capsys.readouterr().out
    for other in "tell-v0", OPEN, None:  # which differ in their round limits or players too
        with pytest.raises(ValueError, match="holds a run with position = duel-v0"):
            toy("slot", opponents=["self", "random"], position=other)


def test_runs_from_different_positions_are_known_by_them():
    for name in "duel-v0", "tell-v0":
        toy("slot", name, position=name)
    methods = {each.method for each in plot_curves(["duel-v0", "tell-v0"], "curves.png")}
    assert methods == {"position=duel-v0", "position=tell-v0"}


def test_a_checkpoint_that_knows_of_no_position_resumes_with_none(capsys):
    toy("slot", players=2)
    header, arrays = read_archive("run/checkpoint.npz", CHECKPOINT, 10**8)
    del header["settings"]["position"]
    write_archive("run/checkpoint.npz", header, arrays)
    with pytest.raises(ValueError, match="position = None"):
        toy("slot", position=OPEN)
    toy("slot", players=2)
    assert "Resuming" in capsys.readouterr().out


def test_a_named_games_exact_exploitability_is_plotted(capsys):
    found = []
    for seed in 0, 1:
        policy = toy("recurrent", f"run{seed}", position="scuffle-v0", seed=seed, width=8)
        found.append(endgames.exploitability(policy, "scuffle-v0")["scuffle-v0"])
    assert not found[0].sampled
    share, _, exact = plot_curves(["run0", "run1"], "curves.png")
    assert share.exploitability is None and exact.steps.tolist() == [128, 256]
    assert exact.exploitability[-1] == pytest.approx((found[0].mean + found[1].mean) / 2)
    assert exact.exploitability_ci95[0, -1] < exact.exploitability[-1]
    assert exact.exploitability_ci95[1, -1] > exact.exploitability[-1]
    assert main(["curves", "a=run0", "a=run1", "--baselines", "--out", "curves.png"]) == 0
    ours, *others = capsys.readouterr().out.split("scuffle-v0\n")[-1].splitlines()
    assert f"{exact.exploitability[-1]:.3f}" in ours and "NFSP (published)" in "".join(others)
    logged = EventAccumulator("run1").Reload().Scalars("exploitability")
    assert logged[-1].value == pytest.approx(found[1].mean)


def test_so_is_that_of_a_users_last_round():
    position = POSITIONS["three"]
    policy = toy("slot", position=position, max_rounds=Game(position=position).round)
    (found,) = endgames.exploitability(policy, position).values()
    assert plot_curves(["run"], "curves.png")[-1].exploitability[-1] == pytest.approx(found.mean)


def test_a_users_last_round_has_the_defaults_of_a_named_one():
    position = POSITIONS["three"]
    own = vars(TrainingSettings(position=position, max_rounds=Game(position=position).round))
    named = vars(TrainingSettings(position="melee-v0"))
    assert {name for name in own if own[name] != named[name]} <= {"position", "max_rounds"}
    assert TrainingSettings(position=position).guess_entropy == TrainingSettings().guess_entropy


def test_a_run_that_plays_on_says_how_to_get_the_exact_figure(capsys):
    Path("mine.toml").write_text(toml_of(position := POSITIONS["three"]))
    assert main(["train", "--out", "run", *FLAGS, "--position", "mine.toml"]) == 0
    *_, advice, _, exploit = capsys.readouterr().out.splitlines()
    assert f"--max-rounds {Game(position=position).round} learns that round" in advice
    assert main(shlex.split(exploit.partition(": clans ")[2])) == 0
    assert "(exact)" in capsys.readouterr().out


def test_a_game_too_large_for_each_checkpoint_is_measured_at_the_last(monkeypatch):
    monkeypatch.setattr("clans_env.endgames.measure._FEW_STATES", 0)
    monkeypatch.setattr("clans_env.endgames.measure._STATES_A_MOVE", 50)  # it has 10,508
    toy("slot", position="skirmish-v0")
    assert plot_curves(["run"], "curves.png")[-1].steps.tolist() == [256]


def test_a_run_on_series_has_no_exact_curve():
    toy("slot", position="scuffle-v0", series=2)
    curves = plot_curves(["run"], "curves.png")
    assert [each.against for each in curves] == ["counter, 2 players", "champion, 2 players"]
    assert {each.position for each in curves} == {"scuffle-v0"}
