"""What pytest would collect and supply, worked out without running it."""
