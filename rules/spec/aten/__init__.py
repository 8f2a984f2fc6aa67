"""Rules that compare a PyTorch converter with the schemas of the operators that it converts."""
