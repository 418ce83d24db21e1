"""The settings that come from environment variables. No other module reads the environment."""

import os
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    """Each field is read from the variable that ``get_variable_name`` gives."""

    db: str = field(default="pseudosiamese.db", repr=False)  # SQLite path or database URL.
    encoder: str | None = None  # Directory or model hub name that replaces the default text encoder.
    phrases: str | None = None  # Path of a file with one tortured phrase per line.
    signals: str | None = None  # Path of a Python file that declares custom signals.
    smtp: str | None = field(default=None, repr=False)  # Default of `nightly --smtp`.
    webhook: str | None = field(default=None, repr=False)  # Default of `nightly --webhook`.
    openreview_baseurl: str = "https://api2.openreview.net"
    openreview_token: str | None = field(default=None, repr=False)
    openreview_username: str | None = None
    openreview_password: str | None = field(default=None, repr=False)


def get_settings() -> Settings:
    """Read the settings from the current environment. An empty variable counts as unset."""
    values = {name: os.environ.get(get_variable_name(name)) for name in Settings.__dataclass_fields__}
    return Settings(**{name: value for name, value in values.items() if value})


def get_variable_name(setting_name: str) -> str:
    """Return the environment variable of a ``Settings`` field."""
    prefix = "" if setting_name.startswith("openreview_") else "PSEUDOSIAMESE_"
    return prefix + setting_name.upper()
