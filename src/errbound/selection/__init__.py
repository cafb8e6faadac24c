"""Searching the ladders, and the estimators that do it."""
