import pytest

from reviewer.validation import catalogue
from reviewer.worker.cases.models.evidence import why_no_evidence
from reviewer.worker.compare import compare

DETECTORS = [
    pytest.param(name, marks=pytest.mark.nightly if "ResNet-50" in description else ())
    for name, description in catalogue.DETECTORS.items()
]


@pytest.mark.slow
@pytest.mark.parametrize("name", DETECTORS)
def test_a_static_detector_gives_stock_torchvisions_detections(name):
    torch = pytest.importorskip("torch")
    from torchvision.models.detection.roi_heads import paste_masks_in_image

    from reviewer.worker.cases.models import detectors, static, torch_model

    torch.manual_seed(0)
    with torch.no_grad():
        model, example, image = detectors.build(name)
        stock, parts = torch_model.flatten(model(image))
        ours = list(static.forward_of(model, example)(image)[:parts])
    if parts == 4:
        ours[3] = paste_masks_in_image(ours[3], ours[0], image.shape[-2:])
    stock, ours = ([each.numpy() for each in outputs] for outputs in (stock, ours))
    assert (len(stock[0]), why_no_evidence(stock, parts)) == (8, None)
    assert compare(stock, ours, parts).difference is None


def test_the_listed_models_are_those_that_the_worker_makes(workspace):
    pytest.importorskip("torch")
    from reviewer.worker.cases.models import detectors, operators

    listed = {
        line.split()[0] for line in workspace.run("validate", "--list-models").stdout.splitlines()
    }
    made = {
        *detectors.BUILDERS,
        *operators.FUNCTIONS,
        *(f"{each}-dynamic" for each in operators.FUNCTIONS),
    }
    assert listed == made | {catalogue.CHANGED, catalogue.TESTS, *catalogue.GROUPS}


@pytest.mark.parametrize(
    ("files", "routes"),
    [
        (["torch/fx_translator.py"], ["torch"]),
        (["qnn_torch.py", "pytorch_utils.py"], ["torch"]),
        (["onnx.py"], ["onnx"]),
        (["common.py"], ["torch", "onnx"]),
        (["onnx/onnx_frontend.py", "torch/__init__.py"], ["torch", "onnx"]),
    ],
)
def test_routes_follow_the_changed_files(files, routes):
    assert catalogue.routes_through(files) == routes
