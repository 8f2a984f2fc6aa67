"""Private. Runs in the interpreter that has the user's TVM, which may be Python 3.7.

The package is copied there under another name, so it imports nothing else of reviewer's.
"""
