"""`reviewer probe`: one version of a frontend against the oracle, with no change in view."""
