"""Reasons for each row: what each of the original columns adds to the model's output."""
