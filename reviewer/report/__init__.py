"""Output formats: turns findings, validations and audits into text, JSON, Markdown or XML.

There is one module for each format or kind of report. `wording` and `markdown` hold helpers.
"""
