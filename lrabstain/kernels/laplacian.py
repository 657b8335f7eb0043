"""Newton steps for functions of score differences, whose Hessians are graph Laplacians."""

import numpy as np

from lrabstain._types import Floats
from lrabstain.kernels._jit import kernel


@kernel
def solve_laplacian(links: Floats, ridge: Floats, gradient: Floats, step: Floats) -> None:
    """Solve `(L + diag(ridge[r])) step[r] = gradient[r]`, for a positive ridge.

    L is the Laplacian with the weight `links[r, i, j] + links[r, j, i]` between i and j. Each pivot
    is a sum of positive terms, so nothing cancels, and no BLAS thread count affects the rounding.
    """
    n, m = gradient.shape
    upper, slack, inverse = np.empty((m, m)), np.empty(m), np.empty(m)
    for r in range(n):
        for i in range(m):
            slack[i], step[r, i] = ridge[r, i], gradient[r, i]
            for j in range(i):
                upper[j, i] = links[r, i, j] + links[r, j, i]
        for k in range(m):
            pivot, after = slack[k], np.uint64(k + 1)
            for s in range(m - k - 1):
                pivot += upper[k, after + np.uint64(s)]
            inverse[k] = 1 / pivot
            for s in range(m - k - 1):
                i = after + np.uint64(s)
                share = upper[k, i] * inverse[k]
                slack[i] += share * slack[k]
                step[r, i] += share * step[r, k]
                for t in range(m - k - 2 - s):
                    j = i + np.uint64(t + 1)
                    upper[i, j] += share * upper[k, j]
        for back in range(m):
            i = np.uint64(m - 1 - back)
            total = step[r, i]
            for t in range(back):
                j = np.uint64(m - 1 - t)
                total += upper[i, j] * step[r, j]
            step[r, i] = total * inverse[i]
