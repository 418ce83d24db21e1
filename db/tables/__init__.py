"""Every table. A change here needs a migration in ``db/migrations/versions``."""

from importlib import import_module
from pkgutil import iter_modules

from db.tables.base import metadata

__all__ = ["metadata"]

# Importing a module adds its tables to ``metadata``.
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
