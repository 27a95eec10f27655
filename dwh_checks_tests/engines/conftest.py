from .fixtures import copy_to_spark, engine_named, one_table, spark, spark_connect, stand_in

__all__ = ["copy_to_spark", "engine_named", "one_table", "spark", "spark_connect", "stand_in"]
