"""Every command's flags: none is guessed at, and none is ignored in silence."""

from pathlib import Path

import pytest

from clans_env.cli import main

DATA = Path(__file__).parents[1] / "data"
RECORDS = str(DATA / "records_v1.jsonl")


@pytest.mark.parametrize("line", ["--vers arena a", "arena random counter --play 2"])
def test_a_flag_is_not_taken_by_its_start(line, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert "unrecognized arguments" in capsys.readouterr().err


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
