"""Mallows marginals, normalisers and samples around the identity, for every distance."""
