"""Watching a model in use: whether its rows have shifted, and whether its certificate is kept."""
