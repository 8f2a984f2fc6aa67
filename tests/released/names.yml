# The released names that the user docs show, parted by spaces.
api:
  Example Finding Fix.safe Fix.unsafe Module NoFix Severity.ERROR Severity.WARNING add_import
  always_raises calls_to converter_parameters delete_statement frontend guards handlers insert
  is_bound is_caught is_converter only_value operand operator per_module per_node per_project
  pytest_collection reaching replace rewrite_statement rule served_operators unsupplied_arguments
  uses module.names.bindings module.names.qualified module.project.definition module.project.lookup
  module.syntax.statement
keywords:
  Example: fixed path files
  Finding: identity
  Fix.unsafe: risk
  rule: on only_in severity default bad good
commands:
  reviewer: --version
  baseline: --select --ignore --no-cache
  check:
    --select --ignore --since --pre-commit --no-baseline --no-cache --fail-on=warning
    --fail-on=error --fail-on=never --stdin-filename --statistics --output-format=full
    --output-format=concise --output-format=json --output-format=github --output-format=sarif
  fix:
    --select --ignore --since --pre-commit --no-baseline --no-cache --diff --unsafe-fixes --validate
    --model --target=auto --target=cuda --target=llvm --arch --require-gpu --python --route=torch
    --route=onnx --route=fx --route=tflite --frontend --timeout --budget --jobs
  pr:
    --select --ignore --dry-run --base --head --fail-on=warning --fail-on=error --fail-on=never
    --timeout --validation
  probe:
    --route=torch --route=onnx --route=fx --route=tflite --cases --include-optional --target=auto
    --target=cuda --require-gpu --arch
    --target=llvm --python --frontend --ir=relax --ir=relay --jobs --shard --merge --reproducers
    --output-format=full --output-format=json --output-format=markdown
  reproduce: --python --frontend
  rule: ""
  server: ""
  validate:
    --base --model --target=auto --target=cuda --target=llvm --arch --require-gpu --python
    --route=torch --route=onnx --route=fx --route=tflite --frontend --timeout --budget --jobs
    --always-compile --keep --shard --merge --reproducers --list-models --output-format=full
    --output-format=json --output-format=markdown
rules:
  assumes-constant-input call-signature debug-print hardcoded-float-dtype infer-value-try
  int32-index numpy-int-shape numpy-scalar-cast onnx-attribute-ignored onnx-bytes-as-str
  onnx-input-past-last onnx-opset-drift onnx-optional-as-required onnx-unknown-operator
  onnx-unregistered-converter onnx-wrong-default prelu-slope resolver-misuse stale-attr
  static-dim-assumed test-arguments torch-argument-ignored torch-argument-position
  torch-optional-kwarg uncollected-test unknown-api unresolved-initializer unused-suppression
  zero-is-falsy
hooks: reviewer-check reviewer-fix reviewer-check-new reviewer-fix-new
inputs: token paths select ignore fail-on validation rule-packs python
outputs: outcome findings errors
