"""The Mallows distribution, its marginals and its fit."""
