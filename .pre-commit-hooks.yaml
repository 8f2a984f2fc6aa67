- id: reviewer-check
  name: reviewer check
  description: Report defects in TVM model frontends and their tests.
  entry: reviewer check
  language: python
  types: [python]
  require_serial: true

- id: reviewer-fix
  name: reviewer fix
  description: Apply the safe fixes, and report what is left.
  entry: reviewer fix
  language: python
  types: [python]
  require_serial: true
