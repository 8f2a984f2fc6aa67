import pytest
from snippets import ONNX, PATH, converter


@pytest.fixture
def check(workspace):
    def findings(rule, body, template=ONNX):
        workspace.write({PATH: converter(body, template)})
        return workspace.findings("--select", rule)

    return findings
