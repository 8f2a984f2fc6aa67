"""Where probes come from: a package for each framework, with one `Source` in it."""
