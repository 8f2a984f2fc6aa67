"""The worker's side of `--model tests`: runs pytest, records models, and drafts new tests."""
