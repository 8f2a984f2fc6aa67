"""`infer-value-try` finds `try` blocks around `infer_value`, and calls one helper instead."""
