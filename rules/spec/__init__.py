"""Rules that find converters which disagree with their operator's specification."""
