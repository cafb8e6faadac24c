"""Maximum-likelihood n-grams, linearly interpolated with weights fitted on held-out text."""
