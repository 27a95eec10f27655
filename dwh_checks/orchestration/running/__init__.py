"""In a run: the steps and the job that judge checks, and how a result is shown."""
