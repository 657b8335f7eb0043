"""What the learners share: features, folds, losses, ridge regression, networks and neighbours."""
