"""L-BFGS on exact gradients, for an objective with no sampling noise."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import Parameter
from torch.nn.utils import parameters_to_vector, vector_to_parameters


def minimise(
    objective: Callable[[], Tensor],
    weights: Sequence[Any],
    evaluations: float = math.inf,
    limits: Mapping[Parameter, tuple[float, float]] | None = None,
    *,
    iterations: float = math.inf,
) -> None:
    """Leave the weights at the best point found within both budgets, and within their limits."""
    from scipy import optimize  # Slow to import, and a stored policy does not need it.

    best, lowest, used = parameters_to_vector(weights).detach(), math.inf, 0

    def evaluate(x: NDArray) -> tuple[float, NDArray]:
        nonlocal best, lowest, used
        if used == evaluations:  # SciPy's own limit lets a line search run on.
            raise StopIteration
        used += 1
        vector_to_parameters(point := torch.tensor(x, dtype=best.dtype), weights)
        with suppress(torch.linalg.LinAlgError):  # pyright: ignore[reportPrivateImportUsage]
            value = objective()
            gradient = torch.cat([part.flatten() for part in torch.autograd.grad(value, weights)])
            if value.isfinite() and gradient.isfinite().all():
                if value < lowest:
                    best, lowest = point, value.item()
                return value.item(), gradient.double().numpy()
        if lowest == math.inf:
            raise FloatingPointError(
                "L-BFGS has no finite start: it diverged, or the task gave NaN"
            )
        # A step too long to compute counts as a worse point, so that the line search backs off.
        return lowest + abs(lowest) + 1, np.zeros_like(x)

    bounds = [(limits or {}).get(w, (None, None)) for w in weights for _ in range(w.numel())]
    with suppress(StopIteration):
        optimize.minimize(
            evaluate,
            best.double().numpy(),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxcor": 30, "maxiter": iterations},
        )
    vector_to_parameters(best, weights)
