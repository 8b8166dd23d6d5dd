"""Errors that are the user's to fix. The command line prints them without a traceback."""


class ShelfwiseError(Exception):
    """Something went wrong that the message explains in full."""


class InputError(ShelfwiseError):
    """A file, option or workspace is not what it must be. The message says where, what and how to fix it."""
