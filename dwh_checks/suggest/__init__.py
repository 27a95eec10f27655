"""Rules that a table keeps today and that an engineer would want, each as a line for its table file."""

from dwh_checks.suggest.rules import suggest_rules
from dwh_checks.suggest.suggestion import SuggestedTable, Suggestion

__all__ = ["SuggestedTable", "Suggestion", "suggest_rules"]
