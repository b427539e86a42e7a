"""Holds the `sitecustomize` of a script's processes, and nothing else that they could import."""
