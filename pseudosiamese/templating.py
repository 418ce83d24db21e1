"""The Jinja environment factory for every page and report."""

from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


def create_template_environment(
    package: str, filters: Mapping[str, Callable[..., Any]], **options: Any
) -> Environment:
    """Return an environment for ``package``'s templates directory. ``options`` are passed to Jinja.

    Values are escaped except in ``.txt`` templates, and an undefined variable is an error.
    """
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=select_autoescape(disabled_extensions=("txt",), default=True),
        undefined=StrictUndefined,
        **options,
    )
    environment.filters.update(filters)
    return environment
