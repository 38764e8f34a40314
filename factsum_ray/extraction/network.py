"""A small regression network: scikit-learn fits it, and NumPy alone runs it."""

import warnings
from typing import NamedTuple

import numpy as np

BATCH = 512
DECAY = 5000
MIN_STEPS = 300


class Network(NamedTuple):
    low: np.ndarray  # inputs are clipped to the range seen in training, so that odd reports get sane scores
    high: np.ndarray
    layers: list[np.ndarray]  # each one's weights, with its bias as the last row

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        values = inputs.clip(self.low, self.high)
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        return np.exp((values @ self.layers[-1][:-1] + self.layers[-1][-1])[:, 0].clip(max=0))


def fit_network(inputs: np.ndarray, targets: np.ndarray, widths: tuple[int, ...], epochs: int, seed: int) -> Network:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    standard = (inputs - mean) / spread
    batch = min(BATCH, len(inputs))
    epochs = max(epochs, MIN_STEPS * batch // len(inputs))
    # Weight decay counts for more the less data there is.
    model = MLPRegressor(loss="poisson", hidden_layer_sizes=widths, alpha=DECAY / len(inputs), batch_size=batch)
    model.set_params(random_state=seed, warm_start=True)
    # A short second phase at a low rate settles the weights.
    for rate, passes in ((6e-3, epochs), (6e-4, -(-epochs // 4))):
        model.set_params(learning_rate_init=rate, max_iter=passes, n_iter_no_change=2 * epochs)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(standard, targets.astype(np.float32))
    layers = [np.vstack(layer) for layer in zip(model.coefs_, model.intercepts_, strict=True)]
    # The standardisation goes into the first layer.
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Network(inputs.min(axis=0), inputs.max(axis=0), layers)
