"""Distributions over rankings, the distances between rankings, and their marginals."""
