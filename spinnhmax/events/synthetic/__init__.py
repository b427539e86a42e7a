"""A simulated event camera, and the scenes that it films."""
