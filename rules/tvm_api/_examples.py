"""A very small TVM for the examples."""

TVM = {
    "python/tvm/__init__.py": "from . import relax\n",
    "python/tvm/relax/__init__.py": "from . import op\n",
    "python/tvm/relax/op.py": "def clip(x, min, max): ...\ndef leakyrelu(data, alpha=0.01): ...\n",
}
