"""`select`: running an evaluation, and paying only for the calls that its result needs."""
