import pytest
from scenario import converter


@pytest.mark.parametrize("shallow", [True, False])
def test_mending_a_syntax_error_makes_no_old_finding_new(pull, shallow):
    old = converter("abs", "exp", noisy=["abs"])
    pull.origin.commit({"a.py": old})
    pull.origin.commit({"a.py": old + "def (\n"})
    pull.open({}, {"a.py": converter("abs", "exp", noisy=["abs", "exp"])})
    job = pull.run(checkout=pull.checkout(shallow=shallow))
    assert (job.outputs["findings"], pull.places) == ("1", [("a.py", 12)])
