"""What Spark and Databricks have in common. Nothing here imports either library."""
