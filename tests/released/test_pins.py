import json
from pathlib import Path

import pytest

from tests.released.pins import RUNS, digest

PINS = json.loads((Path(__file__).parents[1] / "data" / "released" / "pins.json").read_text())


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize("name", PINS)
def test_a_seeded_run_is_as_released(name):
    assert digest(RUNS[name]()) == PINS[name]
