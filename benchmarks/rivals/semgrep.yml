# The same four as in ast-grep.yml.
rules:
  - id: infer-value-try
    languages: [python]
    severity: WARNING
    message: A failure of infer_value is used as control flow.
    patterns:
      - pattern-inside: |
          try:
              ...
          except $ERROR:
              ...
      - pattern: $FUNCTION(...)
      - metavariable-regex: { metavariable: $FUNCTION, regex: .*infer_value }
  - id: int32-index
    languages: [python]
    severity: WARNING
    message: A value is narrowed to int32.
    pattern-either:
      - pattern: $MODULE.cast($VALUE, "int32")
      - pattern: $VALUE.astype("int32")
  - id: debug-print
    languages: [python]
    severity: WARNING
    message: A print may be left over.
    pattern: print(...)
  - id: test-arguments
    languages: [python]
    severity: WARNING
    message: A test takes an argument.
    patterns:
      - pattern: |
          def $TEST($ARGUMENT, ...):
              ...
      - metavariable-regex: { metavariable: $TEST, regex: test_ }
