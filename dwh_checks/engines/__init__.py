"""One small protocol, and an engine behind it for each warehouse. An engine is imported only when it is used."""
