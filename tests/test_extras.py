"""Whatever needs an extra says how to install it."""

import importlib
import json
import sys

import pytest

from tests.processes import ROOT, hide, run_python

# What modules import at their tops, in the order in which it is brought back.
EXTRAS = {
    "torch": "train",
    "stable_baselines3 sb3_contrib": "train",
    "pygame": "render",
    "PIL": "render",
    "starlette": "web",
    "uvicorn": "web",
    "pyspiel open_spiel": "openspiel",
    "jax flax rich": "jax",  # Flax imports Rich
}
ON_DEMAND = """distributed matplotlib onnx onnxruntime pgx psutil rlcard scipy
tensorboard threadpoolctl tyro"""


def failures(names):
    errors = {}
    for name in names:
        try:
            importlib.import_module(name)
        except (ImportError, SystemExit) as error:
            errors[name] = str(error)
    return errors


def import_with_more_and_more():
    """Print the imports that fail on the core alone, and then as each library comes back."""
    paths = sorted(path.relative_to(ROOT) for path in (ROOT / "clans_env").rglob("*.py"))
    names = [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths]
    hide(*ON_DEMAND.split())
    hidden = {libraries: hide(*libraries.split()) for libraries in EXTRAS}
    stages = [failures([*names, "training"])]
    for libraries, modules in hidden.items():
        for library in libraries.split():
            del sys.modules[library]
        sys.modules.update(modules)
        stages.append(failures(stages[-1]))
    print(json.dumps(stages))


@pytest.fixture(scope="module")
def stages():
    done = run_python(f"import {__name__} as test; test.import_with_more_and_more()")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(("stage", "libraries"), list(enumerate(EXTRAS)), ids=list(EXTRAS))
def test_a_module_that_waits_for_a_library_names_its_extra(stage, libraries, stages):
    waiting = stages[stage].keys() - stages[stage + 1].keys()
    assert waiting
    for name in waiting:
        for errors in stages[: stage + 1]:
            assert f'pip install ".[{EXTRAS[libraries]}]"' in errors[name], name


def test_no_module_needs_any_other_library_to_be_imported(stages):
    assert not stages[-1]
    assert all('pip install ".[train]"' in errors["training"] for errors in stages[:-1])


def test_learn_needs_only_torch(stages):
    assert "clans_env.learn" in stages[0]
    assert not [name for name in stages[1] if name.startswith("clans_env.learn")]
