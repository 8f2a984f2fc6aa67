"""`unresolved-initializer` finds operands that must be constant but skip `get_constant`."""
