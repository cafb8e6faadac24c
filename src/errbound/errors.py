"""The package's own error and warning."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the cure."""


class Notice(UserWarning):
    """Something in the data that may undermine a certificate. It never alters a model."""
