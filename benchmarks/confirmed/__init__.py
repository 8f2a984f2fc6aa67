"""One-operator models that show findings on the installed TVM to be real bugs."""
