import json
from pathlib import Path

import pytest

from tests.released import pins

PINNED = json.loads((Path(__file__).parents[1] / "data" / "released" / "pins.json").read_text())


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize("name", PINNED)
def test_a_seeded_run_is_as_released(name):
    assert pins.digest(pins.RUNS[name]()) == PINNED[name]
