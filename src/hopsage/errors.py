"""HopsageError is the one error that users need to catch."""


class HopsageError(Exception):
    """Something that the user can put right. The message names the cause and says what to do."""


class UnknownId(HopsageError):
    """An item or node that the model does not know."""


class NoRows(HopsageError):
    """A table with no rows, which is a fault in training and a quiet day in an update."""
