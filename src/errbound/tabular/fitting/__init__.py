"""From checked rows to a model and the evidence for its certificate."""
