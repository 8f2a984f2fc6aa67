#!/usr/bin/env bash
# The install step of action.yml: makes an environment with tvm-reviewer and the rule packs.
set -euo pipefail

fail() {
  echo "::error title=reviewer::$1"
  exit 1
}

make_environment() {
  "$1" -I -c 'import sys; sys.exit(sys.version_info < (3, 10))' && "$1" -I -m venv --clear env
}

use_first_that_works() {
  for name in "$@"; do
    python=$(command -v -- "$name") || continue
    make_environment "$python" && return
    # setup-python's builds look for libpython only where GitHub's own runners keep it.
    libraries="${python%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    if LD_LIBRARY_PATH=$libraries make_environment "$python"; then
      export LD_LIBRARY_PATH=$libraries
      return
    fi
  done
  return 1
}

# Away from the workspace, no relative path can lead to the pull request's files.
cd "$(mktemp -d "$RUNNER_TEMP/reviewer.XXXXXX")"

packs=()
while read -r pack; do
  case $pack in
    "" | "#"*) ;;
    -* | .*) fail "Each line of rule-packs must be a requirement, a URL or an absolute path." ;;
    *) packs+=("$pack") ;;
  esac
done <<< "${RULE_PACKS//$'\r'/}"

pythons=("$DOWNLOADED" python3 python3.{14..10})
if [ -n "$GIVEN" ]; then pythons=("$GIVEN"); fi
if ! use_first_that_works "${pythons[@]}" > attempts.log 2>&1; then
  cat attempts.log
  fail "No Python 3.10 or later starts here and has venv. Install one, and give it as the python input."
fi

# In one call, so that a pack's need for tvm-reviewer is met by this copy and not from an index.
env/bin/python -I -m pip install --quiet --disable-pip-version-check \
  -- "$GITHUB_ACTION_PATH" ${packs[@]+"${packs[@]}"}
printf '%s\n' "python=$PWD/env/bin/python" "libraries=${LD_LIBRARY_PATH-}" >> "$GITHUB_OUTPUT"
