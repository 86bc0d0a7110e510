"""The public names. One that leaves this list needs an upgrade step in CHANGELOG.md."""

import ast
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PUBLIC = {
    "clans_env": """
        Action AddExtra BatchEnv BatchStep Card Deck Ending Game Guess IllegalActionError
        OpponentPool Phase Place Policy Reveal Status View __version__ clans_v0 decode_action
        decode_observation describe_action events load_deck load_policy records
        PolicyWithMemory Seat clans_v1 describe_observation parse_move
    """,
    "clans_env.agents": """
        Replies TextPolicy
        BeliefSearch Beliefs CounterPolicy NetworkPolicy RandomPolicy SearchPolicy TacticianPolicy
        population ReaderPolicy DuelistPolicy ValueSearch
    """,
    "clans_env.arena": """
        Exploitability exploitability evaluate_records
        Comparison PolicyError Report Result Standing compare cross_table evaluate identify
        mixed_table run_suite Score plot_curves Baseline BaselineRun
    """,
    "clans_env.clans_v0": "env raw_env",
    "clans_env.clans_v1": "env parallel_env raw_env",
    "clans_env.endgames": "Exploitability GAMES NAMES ROUNDS exploitability new_game",
    "clans_env.events": """
        CardGuessed CardRevealed Event ExplorersPlaced ExtraAdded ExtraDrawn GameEnded RoundStarted
        RowResolved TreasureDealt
    """,
    "clans_env.integrations.openspiel": "PolicyBot",
    "clans_env.integrations.sb3": "ClansPolicy ClansVecEnv export_weights load_zip",
    "clans_env.jax": "Clans State counter decode_observation random",
    "clans_env.learn": """
        Lessons Muon Ranks ReaderNetwork ReaderTable RecurrentNetwork run_ranks
        Checkpoint SlotNetwork TrainingRun advantages_by_seat claim_files claim_folder
        interrupted_by_termination sample_actions slot_features
        Moves RNaD SlotHead SlotTokens Trainer TrainingSettings train
        DuelistGames DuelistNetwork DuelistReplay DuelistTargets
    """,
    "clans_env.records": """
        HumanMove Moves Record RecordWriter read_records record_games to_arrays
        Transitions to_transitions
    """,
    "clans_env.render.gif": "write_gif",
}
PROGRAMS = sorted([*ROOT.glob("examples/*.py"), *ROOT.glob("training/**/*.py")])


@pytest.mark.parametrize("name", PUBLIC)
def test_a_module_offers_just_its_public_names(name):
    module = importlib.import_module(name)
    assert set(module.__all__) == set(PUBLIC[name].split())
    assert set(module.__all__) <= set(vars(module))


def test_no_other_module_declares_public_names():
    declaring = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for path in ROOT.glob("clans_env/**/*.py")
        if "\n__all__ = " in path.read_text(encoding="utf-8")
    }
    assert declaring == set(PUBLIC)


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_program_imports_only_public_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("clans_env"):
            assert {each.name for each in node.names} <= set(PUBLIC[node.module].split())
        elif isinstance(node, ast.Import):
            ours = {each.name for each in node.names if each.name.startswith("clans_env")}
            assert ours <= set(PUBLIC)
