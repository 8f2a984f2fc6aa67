"""python -m benchmarks.models real|planted|speed FOLDER

The models are exported into FOLDER, unless they are there already.
"""

import argparse
from pathlib import Path

from . import planted, real, speed

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("what", choices=["real", "planted", "speed"])
parser.add_argument("folder", type=lambda text: Path(text).resolve())
parser.add_argument("files", nargs="*", help="for `real`, such as ssdlite.onnx or distilgpt2.pt2")
parser.add_argument("--seed", type=int, default=0, help="for `planted`")
arguments = parser.parse_args()
if arguments.what == "real":
    real.main(arguments.folder, arguments.files)
elif arguments.what == "planted":
    planted.main(arguments.folder, arguments.seed)
else:
    speed.main(arguments.folder)
