"""Who may run a piece of code, and whether they may catch what it raises."""
