"""The exceptions that users are meant to read. ``pseudosiamese`` exports them."""


class PseudosiameseError(Exception):
    """Base class of every expected failure. The message names the cause and the fix.

    The operation was not carried out, and it changed nothing that is stored.
    """


class InputError(PseudosiameseError):
    """An argument, a source file or the stored log cannot be used as requested."""


class ConfigurationError(PseudosiameseError):
    """An environment variable, a custom signal or the installation is invalid."""


class DatabaseUnavailableError(PseudosiameseError):
    """The database is locked, full, corrupt or unreachable. A later retry may succeed."""
