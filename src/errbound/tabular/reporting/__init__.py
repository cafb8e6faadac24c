"""What is said of a fitted model, on the screen and in a report."""
