"""Spark, classic or through Spark Connect."""

from dwh_checks.engines.extras import needs_extra

with needs_extra("spark"):
    from dwh_checks.engines.spark.engine import SparkEngine

__all__ = ["SparkEngine"]
