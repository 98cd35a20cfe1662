"""Gaussian-process regression on a bounded number of pseudo-inputs.

The approximation is FITC (Snelson and Ghahramani 2006). While there are no more data than
pseudo-inputs, it is the exact posterior.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.linalg import cholesky, solve_triangular

from ..core import minimise
from .coverage import covering, spread
from .moment_matching import KernelExpansion, bumps

# Limits on the logarithms of a length-scale over its input's spread, and of noise over signal.
# Beyond them the moments are lost to rounding.
LENGTHS = math.log(1e-2), math.log(1e2)
NOISE = math.log(1e-3), math.log(10)
JITTER = 1e-8


class Factors(NamedTuple):
    """With LL' the pseudo-inputs' Gram matrix and V = L⁻¹K, the data's covariance is V'V + G."""

    gram: Tensor
    """L."""
    inner: Tensor
    """The Cholesky factor of I + V G⁻¹ V'."""
    projected: Tensor
    """inner⁻¹ V G⁻¹ y."""
    signal: Tensor
    """The s² under which the data are most likely."""
    surprise: Tensor
    """The negative log marginal likelihood of a sample at that s², less a constant."""


class GaussianProcesses(nn.Module):
    """One for each output, with a squared-exponential kernel and hyperparameters of its own."""

    def __init__(self, inputs: int, outputs: int, points: int) -> None:
        super().__init__()
        self.points = points
        self.log_length = nn.Parameter(torch.ones(outputs, inputs, dtype=torch.float64))
        self.log_noise = nn.Parameter(torch.full((outputs,), -3.0, dtype=torch.float64))

    def fit(self, x: Tensor, y: Tensor, evaluations: int) -> None:
        """Maximise the marginal likelihood of y [n, outputs] at x [n, inputs]."""
        self.origin, self.unit = x.mean(0), spread(x)
        self.x, self.y = (x - self.origin) / self.unit, y.T
        self.z = covering(self.x, min(self.points, len(x))).repeat(len(self.y), 1, 1)
        limits = {self.log_length: LENGTHS, self.log_noise: NOISE}
        moving = [self.z.requires_grad_()] if len(x) > self.points else []
        minimise(lambda: self.factors().surprise.sum(), [*limits, *moving], evaluations, limits)
        with torch.no_grad():
            self.signal = self.factors().signal

    def factors(self) -> Factors:
        widths, eye = (2 * self.log_length).exp(), torch.eye(self.z.shape[1], dtype=torch.float64)
        gram = cholesky(bumps(self.z, self.z, widths) + JITTER * eye)
        v = solve_triangular(gram, bumps(self.x, self.z, widths), upper=False)
        g = 1 - v.square().sum(1) + (2 * self.log_noise[:, None]).exp()
        weighted = v / g[:, None]
        inner = cholesky(eye + weighted @ v.mT)
        projected = solve_triangular(inner, weighted @ self.y[..., None], upper=False)
        misfit = (self.y.square() / g).sum(-1) - projected.square().sum((1, 2))
        signal = misfit / len(self.x) + 1e-20  # An output may never change.
        log_det = g.log().sum(-1) + 2 * inner.diagonal(0, 1, 2).log().sum(-1)
        return Factors(gram, inner, projected, signal, (signal.log() + log_det / len(self.x)) / 2)

    @torch.no_grad()
    def posterior(self) -> KernelExpansion:
        """The distribution of a new y, noise included, in the data's own units."""
        gram, inner, projected, *_ = self.factors()
        both = gram @ inner
        explained = torch.cholesky_inverse(gram) - torch.cholesky_inverse(both)
        return KernelExpansion(
            beta=solve_triangular(both.mT, projected, upper=True)[..., 0],
            centres=self.origin + self.unit * self.z,
            widths=(self.unit * self.log_length.exp()).square(),
            prior=self.signal * (1 + (2 * self.log_noise).exp()),
            explained=self.signal[:, None, None] * explained,
        )
