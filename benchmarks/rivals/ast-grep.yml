# As near to four of the rules as patterns come. They follow no alias, guard or value.
id: infer-value-try
language: python
rule:
  kind: try_statement
  has: { stopBy: end, kind: call, has: { field: function, regex: infer_value } }
---
id: int32-index
language: python
rule:
  any:
    - pattern: $MODULE.cast($VALUE, "int32")
    - pattern: $VALUE.astype("int32")
---
id: debug-print
language: python
rule:
  pattern: print($$$)
---
id: test-arguments
language: python
rule:
  kind: function_definition
  all:
    - has: { field: name, regex: ^test_ }
    - has: { field: parameters, has: { kind: identifier } }
  not: { inside: { kind: decorated_definition } }
