"""Everything that imports TVM or a framework. It runs in the user's interpreter, from Python 3.7.

The package is copied there under another name, so it imports nothing else of reviewer's.
"""
