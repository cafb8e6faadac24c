"""Results for people: as text, plots and HTML."""
