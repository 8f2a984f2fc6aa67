name: tvm-reviewer
description: Review a pull request's changes to Apache TVM model frontends and their tests.
branding:
  icon: check-circle
  color: blue

inputs:
  token:
    description: Posts the review. With a read-only one, findings become annotations.
    default: ${{ github.token }}
  paths:
    description: Files and folders to review, one a line.
    default: .
  select:
    description: Run only these rules, separated by commas.
    default: ""
  ignore:
    description: Leave out these rules.
    default: ""
  fail-on:
    description: The lowest severity that fails the job (warning, error or never).
    default: error
  validation:
    description: A JSON report of `reviewer validate`, or a folder of them, for the summary.
    default: ""
  rule-packs:
    description: Rule packs to install, one pip requirement a line.
    default: ""
  python:
    description: A Python, 3.10 or later, to use instead of downloading one.
    default: ""

outputs:
  outcome:
    description: reviewed, read-only, or superseded if the pull request moved on or closed.
    value: ${{ steps.review.outputs.outcome }}
  findings:
    description: How many findings the pull request introduces.
    value: ${{ steps.review.outputs.findings }}
  errors:
    description: How many of them are errors.
    value: ${{ steps.review.outputs.errors }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      continue-on-error: true # It has no build for many self-hosted runners.
      with:
        python-version: "3.13"
        update-environment: false

    # The workspace may hold the pull request's files. Nothing is installed or imported from it.
    - id: install
      name: Install tvm-reviewer
      shell: bash
      env:
        GIVEN: ${{ inputs.python }}
        DOWNLOADED: ${{ steps.python.outputs.python-path }}
        RULE_PACKS: ${{ inputs.rule-packs }}
      run: bash "$GITHUB_ACTION_PATH/scripts/install-in-action.sh"

    - id: review
      name: Review
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PYTHON: ${{ steps.install.outputs.python }}
        LIBRARIES: ${{ steps.install.outputs.libraries }}
        PATHS: ${{ inputs.paths }}
        SELECT: ${{ inputs.select }}
        IGNORE: ${{ inputs.ignore }}
        FAIL_ON: ${{ inputs.fail-on }}
        VALIDATION: ${{ inputs.validation }}
      run: |
        arguments=(--select "$SELECT" --ignore "$IGNORE" --fail-on "$FAIL_ON")
        if [ -n "$VALIDATION" ]; then arguments+=(--validation "$VALIDATION"); fi
        arguments+=(--)
        while read -r path; do
          if [ -n "$path" ]; then arguments+=("$path"); fi
        done <<< "${PATHS//$'\r'/}"
        if [ -n "$LIBRARIES" ]; then export LD_LIBRARY_PATH=$LIBRARIES; fi
        "$PYTHON" -I -m reviewer pr "${arguments[@]}"
