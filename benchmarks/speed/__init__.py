"""The speed benchmarks. Run `python -m benchmarks.speed --help`."""
