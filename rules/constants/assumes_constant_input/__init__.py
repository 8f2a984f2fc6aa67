"""`assumes-constant-input` finds operands that are read as constants but may be computed."""
