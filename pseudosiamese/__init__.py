"""Screen a journal's submissions by how authors and reviewers behave.

The public names are listed in ``__init__.pyi`` and load on first use, so that importing the package is quick.
"""

import lazy_loader

from pseudosiamese.import_check import check_sibling_packages

check_sibling_packages()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
