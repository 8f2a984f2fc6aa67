"""A model as a graph whose nodes are Python text, so that any part of it can be made a case."""
