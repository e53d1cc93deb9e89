"""The one error that users need to catch."""


class HopsageError(Exception):
    """Something that the user can put right. The message names the cause and says what to do."""
