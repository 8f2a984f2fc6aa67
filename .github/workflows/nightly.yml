name: Nightly

on:
  schedule:
    - cron: "41 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test-all:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Install nvcc, for the tests on a stand-in GPU
        run: |
          pip install --target "$RUNNER_TEMP/cuda" 'cuda-toolkit[nvcc,cccl,cudart]==13.0.*'
          echo "$RUNNER_TEMP/cuda/nvidia/cu13/bin" >> "$GITHUB_PATH"
      - name: Install act, actionlint and Neovim
        run: |
          "$CONDA/bin/conda" create --yes --prefix "$RUNNER_TEMP/tools" \
            --override-channels --channel conda-forge act=0.2.87 actionlint=1.7.12 nvim=0.12.2
          echo "$RUNNER_TEMP/tools/bin" >> "$GITHUB_PATH"
      - name: Check the tools, since tests skip without them
        run: |
          for tool in act actionlint nvcc nvim; do "$tool" --version; done
      - run: make test-all
