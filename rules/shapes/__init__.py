"""Rules for ranks and dimensions that a converter takes for granted."""
