"""Measures `reviewer probe MODEL` on real architectures. It needs timm and transformers."""
