"""The manual's shell commands work, at small sizes."""

import importlib
import re
import shlex
import shutil
import sys

import pytest

from clans_env.cli import main
from tests.processes import ROOT
from tests.test_docs import FENCE, PAGES, read

SMALL = {
    "train": {"steps": 200, "games": 8, "horizon": 16, "minibatches": 2, "workers": 1}
    | {"checkpoints": 1, "evaluation-games": 4},
    "arena": {"games": 20},
    "exploit": {"games": 1, "worlds": 2, "samples": 4},
}
# These wait for a person or take minutes, so only their flags are checked. Other tests run them.
ONLY_PARSED = re.compile(r"clans (play|web|bench)|--suite|--nnodes")
SAVED = re.compile(r"Save this(?: one)? as `(\w+\.py)`.*?```python\n(.*?)```", re.DOTALL)


def commands(page):
    blocks = [code for language, code in FENCE.findall(read(page)) if language == "sh"]
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [line for line in lines if re.search(r"\bclans(_env)? \w", line)]


def arguments(line):
    """Return what follows the command's name, with any range expanded as Bash would."""
    line = re.sub(r"(\S+){0\.\.\d+}", r"\g<1>0 \g<1>1", line)
    words = shlex.split(re.split(r"\bclans(?:_env)? ", line)[-1], comments=True)
    for name, value in SMALL.get(words[0], {}).items():
        if (flag := f"--{name}") in words:
            del words[words.index(flag) : words.index(flag) + 2]
        words += [flag, str(value)]
    return words


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(page, tmp_path, monkeypatch):
    for library in ("torch", "scipy", "uvicorn", *["jax"] * (page.stem == "jax")):
        pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, code in SAVED.findall(read(page)):
        (tmp_path / name).write_text(code, encoding="utf-8")
        monkeypatch.delitem(sys.modules, name.removesuffix(".py"), raising=False)
    for line in commands(page):
        words = arguments(line)
        provide_files(words, tmp_path)
        with monkeypatch.context() as patch:
            if ONLY_PARSED.search(line):
                patch.setattr(importlib.import_module(f"clans_env.cli.{words[0]}"), "run", id)
            assert main(words) == 0, line
    for name, _ in SAVED.findall(read(page)):
        sys.modules.pop(name.removesuffix(".py"), None)


def provide_files(words, folder):
    """Stand in for the files that a reader is taken to have."""
    for seed, name in enumerate(re.findall(r"[\w/-]+\.npz", " ".join(words))):
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            if "jax" in name:
                shutil.copy(ROOT / "tests" / "data" / "jax_selfplay_v1.npz", path)
            else:
                network = importlib.import_module("clans_env.learn").SlotNetwork(8, 1, seed=seed)
                network.to_policy().save(path)
    if words[0] == "replay" and not (folder / words[1]).exists():
        assert (
            main(
                [
                    "arena",
                    "human=random",
                    "--field",
                    "counter",
                    "--games",
                    "3",
                    "--record",
                    words[1],
                ]
            )
            == 0
        )
