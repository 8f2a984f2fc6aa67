"""`reviewer probe MODEL` on real architectures. They need timm and transformers installed."""
