"""Folder layouts and label files, which make recordings into labelled samples."""
