"""Global linear models: one weight vector that picks the best of a list of candidates."""
