"""The worker process: generates cases, and imports, compiles and runs them with TVM.

This is the only code that imports TVM or a framework. `reviewer.validation`, the host, sends it the
requests in `protocol`, and defines the terms that both use. It runs in the user's interpreter, from
Python 3.7. The package is copied there under another name, so it imports nothing else of
reviewer's.
"""
