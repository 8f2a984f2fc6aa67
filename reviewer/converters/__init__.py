"""Static analysis of TVM's converters: what they read, and which operator each one converts."""
