"""Cross-validation of methods, with metrics, the shortcut test and the HTML report."""
