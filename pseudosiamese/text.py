"""Text forensics: authorship verification and attribution, author-change detection and classification.

This is the public name of `pseudosiamese.forensics`. Each attribute is imported on first use.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pseudosiamese.forensics import Background as Background
    from pseudosiamese.forensics import Comparison as Comparison
    from pseudosiamese.forensics import Evaluation as Evaluation
    from pseudosiamese.forensics import Explanation as Explanation
    from pseudosiamese.forensics import Training as Training
    from pseudosiamese.forensics import build_background as build_background
    from pseudosiamese.forensics import compare as compare
    from pseudosiamese.forensics import compare_files as compare_files
    from pseudosiamese.forensics import evaluate as evaluate
    from pseudosiamese.forensics import explain as explain
    from pseudosiamese.forensics import predict as predict
    from pseudosiamese.forensics import train as train
else:
    import pseudosiamese.forensics as _forensics

    __getattr__, __dir__, __all__ = _forensics.__getattr__, _forensics.__dir__, _forensics.__all__
