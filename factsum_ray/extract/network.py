"""A small regression network: scikit-learn fits it, and NumPy alone runs it."""

import warnings
from typing import NamedTuple

import numpy as np

BATCH = 512
MIN_STEPS = 300


class Network(NamedTuple):
    low: np.ndarray  # inputs are clipped to the range seen in training, so that odd reports get sane scores
    high: np.ndarray
    layers: list[np.ndarray]  # each one's weights, with its bias as the last row

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        values = inputs.clip(self.low, self.high)
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        return (values @ self.layers[-1][:-1] + self.layers[-1][-1])[:, 0]


def fit_network(inputs: np.ndarray, targets: np.ndarray, widths: tuple[int, ...], epochs: int, seed: int) -> Network:
    from sklearn.neural_network import MLPRegressor

    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    standard = (inputs - mean) / spread
    batch = min(BATCH, len(inputs))
    epochs = max(epochs, MIN_STEPS * batch // len(inputs))
    # Weight decay counts for more the less data there is.
    model = MLPRegressor(hidden_layer_sizes=widths, alpha=2000 / len(inputs), batch_size=batch, random_state=seed)
    model.set_params(learning_rate_init=4e-3, max_iter=epochs, n_iter_no_change=epochs)
    with warnings.catch_warnings(action="ignore"):
        model.fit(standard, targets.astype(np.float32))
    layers = [np.vstack(layer) for layer in zip(model.coefs_, model.intercepts_, strict=True)]
    # The standardisation goes into the first layer.
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Network(inputs.min(axis=0), inputs.max(axis=0), layers)
