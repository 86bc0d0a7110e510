"""Every command's flags: released abbreviations last, and no flag is ignored in silence."""

import argparse
import importlib
import json
from pathlib import Path

import pytest

from clans_env.cli import main
from clans_env.cli.arguments import spelt_out

DATA = Path(__file__).parents[1] / "data"
RECORDS = str(DATA / "records_v1.jsonl")
RELEASES = json.loads((DATA / "released" / "flags.json").read_text())


def flags_today(command):
    parser = argparse.ArgumentParser()
    importlib.import_module(f"clans_env.cli.{command}").add_arguments(parser)
    return {flag for each in parser._actions for flag in each.option_strings if flag[1] == "-"}


@pytest.mark.parametrize("command", sorted(set().union(*RELEASES.values())))
def test_every_released_abbreviation_keeps_its_meaning(command):
    today = flags_today(command)
    for release in RELEASES.values():
        flags = release.get(command, "").split()
        assert today >= set(flags)
        for start in {flag[:end] for flag in flags for end in range(3, len(flag))}:
            if len(meant := [flag for flag in flags if flag.startswith(start)]) == 1:
                assert spelt_out([command, start, f"{start}=1"])[1:] == [*meant, f"{meant[0]}=1"]
    # A new flag may not be named as an old one's abbreviation.
    assert spelt_out([command, *today])[1:] == [*today]


def test_an_abbreviation_reaches_the_command_and_leaves_values_alone(capsys):
    assert main(["arena", "random", "counter", "--p", "2", "--g=4", "--se", "1", "--q"]) == 0
    assert "2 players" in capsys.readouterr().out
    assert spelt_out(["replay", "--", "--p"]) == ["replay", "--", "--p"]


@pytest.mark.parametrize("mode", [["--list"], ["--ending", "backpacks"]])
@pytest.mark.parametrize("flag", [["--deck", str(DATA / "deck_v1.toml")], ["--viewpoint", "all"]])
def test_a_list_warns_of_the_flags_of_one_game(mode, flag):
    with pytest.warns(UserWarning, match=f"{flag[0]} has no effect"):
        assert main(["replay", RECORDS, *mode, *flag]) == 0


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("replay absent.jsonl --seed 3", "--seed has no effect without --policy"),
        ("replay absent.jsonl --list --samples 3", "--samples has no effect"),
        ("exploit absent --steps 5", "--steps has no effect with --method auto"),
        ("exploit absent --fit 5", "--fit has no effect with --method auto at 3 players"),
        ("exploit absent --method train --worlds 5", "--worlds has no effect"),
        ("bench startup suite --players 2 --chart a.png", "--players has no effect"),
        ("bench suite --quick --chart a.png", "--quick has no effect"),
        ("arena absent --field random --field counter", "Only the last --field counts"),
    ],
)
def test_a_flag_that_has_no_effect_is_named(line, warning):
    with pytest.warns(UserWarning, match=warning):
        assert main(line.split()) == 1  # each is also made to fail, before its work
