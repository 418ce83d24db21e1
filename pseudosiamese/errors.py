"""The exceptions that the public functions raise."""

from db.errors import ConfigurationError, DatabaseUnavailableError, InputError, PseudosiameseError

__all__ = ["ConfigurationError", "DatabaseUnavailableError", "InputError", "PseudosiameseError"]
