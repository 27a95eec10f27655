"""A `Check` and an engine give a `CheckResult`."""
