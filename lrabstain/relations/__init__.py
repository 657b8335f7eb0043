"""Relations between labels, and the pairwise probabilities `P` that they are cut from.

`relation[..., i, j]` is true where i precedes j, and `P[..., i, j]` is the probability of that. No
label precedes itself, whatever the diagonal of `P`. Every function takes any leading batch axes.
"""
