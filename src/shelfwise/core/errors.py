"""Errors that are the user's to fix. The command line prints them without a traceback."""


class ShelfwiseError(Exception):
    """Something went wrong that the message explains in full."""


class InputError(ShelfwiseError):
    """A file, option or workspace is not what it must be. The message says where, what and how to fix it."""


class NotFoundError(InputError):
    """The item, placement or request that was named does not exist."""


class ConflictError(InputError):
    """What was asked for contradicts what is stored."""


class GateError(ShelfwiseError):
    """A release has not passed what comes before the step that was asked for."""


class UnavailableError(ShelfwiseError):
    """The database or the disk can't do it now. It may be tried again."""


class LimitError(ShelfwiseError):
    """Too much was sent in too short a time."""


class ForbiddenError(ShelfwiseError):
    """The caller may not do this."""
