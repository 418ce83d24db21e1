"""Detection quality without labels. Run `python -m benchmarks.detection`."""
