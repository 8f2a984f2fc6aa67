"""One module for each way to show a report."""
