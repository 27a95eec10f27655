"""The tools that dwh_checks is measured against, each set up as its users would, in an environment of their own."""
