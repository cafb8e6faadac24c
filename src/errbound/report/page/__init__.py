"""The HTML report: what goes on each kind of page, and how it is laid out."""
