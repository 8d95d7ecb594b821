"""The exception of the package."""


class Error(Exception):
    """Something that the user can mend. A wrong kernel is no error: it is a result."""
