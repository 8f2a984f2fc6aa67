"""Which code converts which operator. Built-in rules and validation share it; it is not public."""
