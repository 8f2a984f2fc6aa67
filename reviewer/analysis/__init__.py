"""What can be known of code without running it; rules get it from `reviewer.api`."""
