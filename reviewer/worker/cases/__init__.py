"""Where cases come from: a package for each framework or kind of model, with a `Source`."""
