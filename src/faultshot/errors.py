"""The error that commands show as one line, with no traceback."""


class InputError(Exception):
    """A file, folder or setting that the user has to mend. The message names the cause."""


class NotApplicableError(InputError):
    """A combination that cannot apply to this data. A sweep leaves the job out instead of failing."""


def printable(text: str) -> str:
    """With control characters escaped, so that a file's name cannot drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
