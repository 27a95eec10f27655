"""Benchmarks: dwh_checks and its peers side by side. Run `python -m dwh_checks_tests.benchmarks --help`."""
