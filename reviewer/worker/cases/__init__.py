"""Makes cases: small or whole models, with inputs and the outputs that their framework gives.

`onnx`, `torch` and `tflite` generate models of one operator, and `models` has whole ones. Each
provides a `case.Source`. A *seed* is a valid node to start from, a *variation* changes one aspect
of it, and a *recipe* is the plain data from which a case is written. The *oracle* computes the
right result. A *hard* case has large values, a long axis or a second node, and an *optional* one
counts only against a converter that used to get it right. To *nudge* a float is to change its last
bit, which shows whether a result depends on rounding.
"""
