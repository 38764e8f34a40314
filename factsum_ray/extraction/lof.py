"""Local Outlier Factor (Breunig et al. 2000) of the sentences of one report, by cosine distance."""

import numpy as np

SAME_DIRECTION = 1 - 1e-6


def normalised_lof(cosines: np.ndarray, neighbours: int) -> np.ndarray:
    """1 - 1/(1 + LOF): 0.5 for a sentence as close to its neighbours as they are to theirs, towards 1 for an outlier.

    Identical vectors count once and share a score. Otherwise more than `neighbours` of them would have an infinite
    density, and everything near them would be an outlier.
    """
    zero = cosines.diagonal() == 0
    first_twin = ((cosines > SAME_DIRECTION) | (zero & zero[:, None])).argmax(axis=1)
    distinct, twin = np.unique(first_twin, return_inverse=True)
    if len(distinct) == 1:
        return np.full(len(cosines), 0.5)

    distances = 1 - cosines[distinct][:, distinct]
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argsort(axis=1, kind="stable")[:, : min(neighbours, len(distinct) - 1)]
    to_nearest = distances[np.arange(len(distinct))[:, None], nearest]
    reachability = np.maximum(to_nearest, to_nearest[nearest, -1])
    density = 1 / (reachability.mean(axis=1) + 1e-10)
    return (1 - 1 / (1 + density[nearest].mean(axis=1) / density))[twin]
