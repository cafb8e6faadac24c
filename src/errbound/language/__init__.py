"""Models of language, estimated by counting: n-grams and grammars.

Nothing is imported here, so that using one kind does not wait for the other.
"""
