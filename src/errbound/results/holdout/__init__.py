"""A hold-out that can be used again. `guarantee.evidence.sealed` says why its answers hold."""
