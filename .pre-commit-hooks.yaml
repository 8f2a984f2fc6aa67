# pre-commit names only files that are on disk, and skips a hook that has none. A push of another
# branch may add others, so each hook always runs, and `--hook` finds those files.
- id: reviewer-check
  name: reviewer check
  description: Report defects in TVM model frontends and their tests.
  entry: reviewer check --hook
  language: python
  types: [python]
  always_run: true
  require_serial: true

- id: reviewer-fix
  name: reviewer fix
  description: Apply the safe fixes, and report what is left.
  entry: reviewer fix --hook
  language: python
  types: [python]
  always_run: true
  require_serial: true

- id: reviewer-check-new
  name: reviewer check (new findings)
  description: Report the defects that a commit adds to TVM model frontends and their tests.
  entry: reviewer check --hook --pre-commit
  language: python
  types: [python]
  always_run: true
  require_serial: true

- id: reviewer-fix-new
  name: reviewer fix (new findings)
  description: Apply the safe fixes to the defects that a commit adds, and report what is left.
  entry: reviewer fix --hook --pre-commit
  language: python
  types: [python]
  always_run: true
  require_serial: true
