"""Optimizers and the mini-batch training loop.

The first axis of every parameter array indexes *members*: copies of one architecture that train on
different rows, such as the folds of a cascade, in the same batched matrix products.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from math import ceil, prod
from typing import Any, ClassVar

import numpy as np

from dbcascade.utils.arrays import Array
from dbcascade.utils.deadlines import get_elapsed_fraction, is_deadline_exceeded
from dbcascade.utils.devices import copy_to_host, get_namespace
from dbcascade.utils.progress import iter_with_progress


class Optimizer(ABC):
    """Owns `parameters` and `gradients`, each a list of views of one flat buffer."""

    def __init__(self, initial_parameters: Sequence[Array]) -> None:
        self._xp = xp = get_namespace(initial_parameters[0])
        self._shapes = [array.shape for array in initial_parameters]
        flat_arrays = [xp.reshape(array, (-1,)) for array in initial_parameters]
        self._flat_parameters = xp.astype(xp.concat(flat_arrays), xp.float32)
        self._flat_gradients = xp.zeros_like(self._flat_parameters)
        self.parameters = self._split_buffer(self._flat_parameters)
        self.gradients = self._split_buffer(self._flat_gradients)

    def _split_buffer(self, buffer: Array) -> list[Array]:
        """Return views of the flat `buffer` in the shapes of the parameters."""
        offsets = accumulate(map(prod, self._shapes), initial=0)
        return [
            self._xp.reshape(buffer[start:stop], shape)
            for (start, stop), shape in zip(pairwise(offsets), self._shapes, strict=True)
        ]

    def advance_schedule(self, progress: float) -> tuple[float, ...]:
        """Return the scalars of the next update. `progress` rises from 0 to 1 during training."""
        return ()

    @abstractmethod
    def step(self, compute_gradients: Callable[[], Any], scalars: Any) -> None:
        """Take one step. `compute_gradients` writes a batch's gradients to `self.gradients`."""

    def copy_parameters(self) -> list[Array]:
        """Return a copy of the parameters that the model would have if training ended here."""
        return self._split_buffer(+self._flat_parameters)


class _ElementwiseOptimizer(Optimizer):
    """Base class of the optimizers whose update rule is in `kernels`."""

    _rule_name: ClassVar[str]
    _n_state_arrays: ClassVar[int]

    def __init__(self, initial_parameters: Sequence[Array]) -> None:
        # Importing Numba takes half a second, and prediction does not need it.
        from dbcascade.neural_network.kernels import apply_update

        super().__init__(initial_parameters)
        parameters = self._flat_parameters
        self._state = [self._xp.zeros_like(parameters) for _ in range(self._n_state_arrays)]
        self._apply_update = partial(
            apply_update, self._rule_name, parameters, self._flat_gradients, self._state
        )

    def step(self, compute_gradients: Callable[[], Any], scalars: Any) -> None:
        compute_gradients()
        self._apply_update(scalars)


class Momentum(_ElementwiseOptimizer):
    """Stochastic gradient descent. The momentum is at most 0.5 in the first quarter of training."""

    _rule_name = "momentum"
    _n_state_arrays = 1  # The velocity.

    def __init__(
        self,
        initial_parameters: Sequence[Array],
        *,
        learning_rate: float,
        momentum: float,
        weight_cost: float,
    ) -> None:
        super().__init__(initial_parameters)
        self._learning_rate = float(learning_rate)
        self._momentum = float(momentum)
        self._weight_cost = float(weight_cost)

    def advance_schedule(self, progress: float) -> tuple[float, ...]:
        momentum = self._momentum if progress > 0.25 else min(self._momentum, 0.5)
        return self._learning_rate, momentum, self._weight_cost


class Adam(_ElementwiseOptimizer):
    """AdamW with warm-up and linear decay of the learning rate.

    `copy_parameters` returns a moving average over about the last tenth of the steps.
    """

    BETA1, BETA2, EPSILON = 0.9, 0.99, 3e-8
    WARMUP_FRACTION = 0.03

    _rule_name = "adam"
    _n_state_arrays = 3  # The two moments, and the moving average of the parameters.

    def __init__(
        self, initial_parameters: Sequence[Array], *, learning_rate: float, weight_decay: float
    ) -> None:
        super().__init__(initial_parameters)
        self._learning_rate = float(learning_rate)
        self._weight_decay = float(weight_decay)
        self._step_count = 0

    def advance_schedule(self, progress: float) -> tuple[float, ...]:
        self._step_count += 1
        schedule_factor = min(progress / self.WARMUP_FRACTION, 1 + self.WARMUP_FRACTION - progress)
        learning_rate = self._learning_rate * schedule_factor
        bias_correction1 = 1 - self.BETA1**self._step_count
        bias_correction2 = 1 - self.BETA2**self._step_count
        step_size = learning_rate * bias_correction2**0.5 / bias_correction1
        decay_factor = 1 - learning_rate * self._weight_decay
        average_rate = 10 / (9 + self._step_count)
        moment_rates = 1 - self.BETA1, 1 - self.BETA2
        exponent = 0.5
        return step_size, decay_factor, average_rate, *moment_rates, self.EPSILON, exponent

    def copy_parameters(self) -> list[Array]:
        return self._split_buffer(+self._state[-1])


class ConjugateGradients(Optimizer):
    """SciPy's nonlinear conjugate gradient method, with `line_searches` iterations per batch.

    `compute_gradients` must return the loss.
    """

    def __init__(self, initial_parameters: Sequence[Array], *, line_searches: int) -> None:
        super().__init__(initial_parameters)
        # A small c2 makes each line search nearly exact, which keeps the directions conjugate.
        self._options = {"maxiter": line_searches, "c2": 0.1, "gtol": 1e-8}

    def step(self, compute_gradients: Callable[[], Any], scalars: Any) -> None:
        from scipy.optimize import minimize

        def compute_loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            self._set_parameters(parameters)
            loss = compute_gradients()
            return loss, copy_to_host(self._flat_gradients).astype(float)

        x0 = copy_to_host(self._flat_parameters).astype(float)
        result = minimize(
            compute_loss_and_gradient, x0, jac=True, method="CG", options=self._options
        )
        self._set_parameters(result.x)

    def _set_parameters(self, parameters: Array) -> None:
        self._flat_parameters[...] = self._xp.asarray(parameters.astype(np.float32))


def train_epochs(
    optimizer: Optimizer,
    compute_gradients: Callable[[Array], object],
    train_indices: Sequence[Array],
    *,
    epochs: int,
    batch_size: int,
    rng: np.random.Generator,
    stage: str,
) -> Iterator[int]:
    """Run mini-batch training, and yield the index of each epoch when that epoch ends.

    `train_indices` holds the row indices of each member. `compute_gradients` takes indices of shape
    (n_members, batch_size) and writes `optimizer.gradients`. `stage` labels the progress reports.
    """
    xp = get_namespace(optimizer.gradients[0])
    epoch_size = max(map(len, train_indices))
    n_batches = ceil(epoch_size / batch_size)
    batch_bounds = [epoch_size * index // n_batches for index in range(n_batches + 1)]
    for epoch in iter_with_progress(f"{stage}, epoch", epochs):
        permutations = [
            np.resize(rng.permutation(indices), epoch_size) for indices in train_indices
        ]
        shuffled_indices = xp.asarray(np.stack(permutations))
        for batch_number, (start, stop) in enumerate(pairwise(batch_bounds), start=1):
            # Under a time limit the schedule follows the clock, so the learning rate still decays.
            progress = max((epoch + batch_number / n_batches) / epochs, get_elapsed_fraction())
            scalars = optimizer.advance_schedule(min(1, progress))
            batch_indices = shuffled_indices[:, start:stop]
            optimizer.step(partial(compute_gradients, batch_indices), scalars)
            if timed_out := is_deadline_exceeded():
                break
        yield epoch
        if timed_out:
            return
