"""The score models that `LabelRanker` stacks, and what blends them."""
