"""The public rankers."""
