"""Converters that disagree with their operator's specification."""
