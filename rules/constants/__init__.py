"""Rules about operands that a converter takes for constants, and how it resolves them."""
