"""Private. The built-in rule pack: every module below this one is searched for rules."""
