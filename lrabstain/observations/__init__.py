"""Rankings and comparisons, their labels' names, and the one form in which fits see them."""
