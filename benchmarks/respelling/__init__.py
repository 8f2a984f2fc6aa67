"""Respells code in ways that keep its behaviour, and compares the findings before and after."""
