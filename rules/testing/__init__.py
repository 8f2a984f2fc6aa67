"""Rules about tests that do not run as their authors believe."""
