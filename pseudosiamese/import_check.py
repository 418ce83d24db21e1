"""Detection of a user's own module that shadows the top-level packages ``db`` and ``etl``."""

from importlib.util import find_spec
from pathlib import Path

SIBLING_PACKAGES = ("db", "etl")


def check_sibling_packages() -> None:
    """Raise ``ImportError``, naming the other module, if ``db`` or ``etl`` would import one. None is run."""
    for name in SIBLING_PACKAGES:
        expected = Path(__file__).parent.with_name(name) / "__init__.py"
        spec = find_spec(name)
        if spec and spec.origin and expected.is_file() and not expected.samefile(spec.origin):
            raise ImportError(
                f"pseudosiamese needs its own top-level package '{name}' ({expected.parent}), but "
                f"{spec.origin} has the same name and comes first on sys.path. Rename that module, or run "
                "from another directory."
            )
