"""`LabelRanker`, with its members and their blend."""
