"""Builds a blueprint on a simulator, and plays recordings through it."""
