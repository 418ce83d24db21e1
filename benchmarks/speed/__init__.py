"""Time and memory, compared with two peer pipelines. Run `python -m benchmarks.speed`."""
