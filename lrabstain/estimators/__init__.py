"""Label rankers in the style of scikit-learn, and their cross-validation."""
