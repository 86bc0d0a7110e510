"""The trainer and its parts, in plain torch: networks, their features, credit and checkpoints."""

from clans_env.support.checks import import_extra

import_extra("torch", "train")

from clans_env.agents.policy import sample_actions
from clans_env.learn.advantages import advantages_by_seat
from clans_env.learn.api import train
from clans_env.learn.checkpoints import Checkpoint
from clans_env.learn.moves import Moves
from clans_env.learn.muon import Muon
from clans_env.learn.network import SlotNetwork, slot_features
from clans_env.learn.ranks import Ranks, run_ranks
from clans_env.learn.recipes.duelist import DuelistNetwork, DuelistReplay, DuelistTargets
from clans_env.learn.recipes.duelist_games import DuelistGames
from clans_env.learn.recipes.reader import ReaderNetwork
from clans_env.learn.recipes.reader_table import Lessons, ReaderTable
from clans_env.learn.recurrent import RecurrentNetwork
from clans_env.learn.rnad import RNaD
from clans_env.learn.runs import TrainingRun
from clans_env.learn.settings import TrainingSettings
from clans_env.learn.tokens import SlotHead, SlotTokens
from clans_env.learn.trainer import Trainer
from clans_env.support.outputs import claim_files, claim_folder
from clans_env.support.signals import interrupted_by_termination

__all__ = [
    "Checkpoint",
    "DuelistGames",
    "DuelistNetwork",
    "DuelistReplay",
    "DuelistTargets",
    "Lessons",
    "Moves",
    "Muon",
    "RNaD",
    "Ranks",
    "ReaderNetwork",
    "ReaderTable",
    "RecurrentNetwork",
    "SlotHead",
    "SlotNetwork",
    "SlotTokens",
    "Trainer",
    "TrainingRun",
    "TrainingSettings",
    "advantages_by_seat",
    "claim_files",
    "claim_folder",
    "interrupted_by_termination",
    "run_ranks",
    "sample_actions",
    "slot_features",
    "train",
]
