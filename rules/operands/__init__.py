"""Rules about how converters read the operands of a node."""
