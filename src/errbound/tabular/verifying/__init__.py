"""Checking a certificate against its model, and recounting it from the data."""
