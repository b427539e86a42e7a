"""From a network and a plan to PyNN populations and projections."""
