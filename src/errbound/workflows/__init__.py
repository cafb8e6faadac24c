"""Jobs that span files, models and certificates."""
