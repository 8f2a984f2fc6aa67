"""`resolver-misuse` finds calls of `try_infer_value` with wrong arguments or a misread result."""
