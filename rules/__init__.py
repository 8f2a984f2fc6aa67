"""The built-in rules. Every module below this one is searched for them; none is a public API."""
