import pytest
from scenario import Scenario, converter


@pytest.fixture
def pull(tmp_path):
    scenario = Scenario(tmp_path)
    yield scenario
    scenario.github.close()


@pytest.fixture
def noisy_pull(pull):
    """It adds a print on line 6 of each of two new files."""
    pull.open(
        {}, {"a.py": converter("abs", noisy=["abs"]), "b.py": converter("exp", noisy=["exp"])}
    )
    return pull
