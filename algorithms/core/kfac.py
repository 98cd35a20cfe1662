"""Kronecker-factored approximate curvature (Martens and Grosse 2015), within a trust region."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from ...registry import InputError
from .kernels import matmul
from .networks import MLP, NetworkSettings
from .optimisers import Optimiser
from .reference import ACTIVATIONS, seedwise
from .run import Run
from .settings import Count, Positive
from .trust_region import dot

# Inverting a factor costs the cube of its side: seconds at this one, and minutes for an image.
WIDEST = 4096
Decay = Annotated[float, Field(ge=0, lt=1)]
# A layer's inputs with a 1 for its bias, and the gradients at its outputs: [seeds, samples, ·].
Signals = tuple[Tensor, Tensor]


class KFACSettings(NetworkSettings):
    max_kl: Positive = 0.001
    """ε: the radius of the trust region."""
    damping: Positive = 0.3
    """Added to the diagonal of the Fisher matrix, approximately, through its two factors. With much
    less, noise alone makes the policy deterministic before it meets a late reward."""
    factor_decay: Decay = 0.99
    """The share of the factors' running means that each update keeps."""
    convolves: ClassVar[bool] = False
    inverse_period: Count = 10
    """Updates between inversions of the factors."""
    momentum: Decay = 0.9
    """The share of the last step in the next."""


class KFAC(Optimiser):
    """Natural steps, where a layer's Fisher matrix is taken for A ⊗ S = E[x xᵀ] ⊗ E[g gᵀ]."""

    def __init__(self, run: Run, settings: KFACSettings, part: nn.Module) -> None:
        super().__init__(run, settings, part)
        if (widest := max((run.obs_size, *settings.hidden))) > WIDEST:
            raise InputError(
                f"K-FAC takes at most {WIDEST:,} features or units in a layer, not {widest:,}"
            )
        self.settings, self.observed = settings, 0
        self.factors: list[tuple[Tensor, Tensor]] = []
        self._velocity = torch.zeros_like(torch.cat(self._rows, 1))

    def observe(self, layers: Sequence[Signals]) -> None:
        """Update the factors, from the log-likelihood of outputs that the model itself drew."""
        share = max(1 - self.settings.factor_decay, 1 / (self.observed + 1))
        new = [(second_moment(x), second_moment(g)) for x, g in layers]
        self.factors = [
            (a + share * (new_a - a), s + share * (new_s - s))
            for (a, s), (new_a, new_s) in zip(self.factors or new, new, strict=True)
        ]
        if self.observed % self.settings.inverse_period == 0:
            self._inverses = [damped_inverses(a, s, self.settings.damping) for a, s in self.factors]
        self.observed += 1

    def natural(self, gradient: Tensor) -> Tensor:
        """F⁻¹ times a gradient [seeds, n]: in each layer, A⁻¹ ∇W S⁻¹."""
        blocks = gradient.split([a.shape[1] * s.shape[1] for a, s in self._inverses], 1)
        layers = (
            matmul(matmul(a, block.unflatten(1, (a.shape[1], -1))), s).flatten(1)
            for block, (a, s) in zip(blocks, self._inverses, strict=True)
        )
        return torch.cat([*layers], 1)

    def _move(self, gradients: list[Tensor], where: Tensor | None) -> None:
        gradient = torch.cat(self._clipped(gradients), 1)
        direction = self.natural(gradient)
        eta = (2 * self.settings.max_kl / dot(direction, gradient)).sqrt().clamp(max=self.rate)
        step = self._velocity + (1 - self.settings.momentum) * (eta * direction - self._velocity)
        if where is None:
            self._velocity = step
        else:
            self._velocity = step.where(where[:, None], self._velocity)
            step = step.where(where[:, None], 0)
        parts = step.split([row.shape[1] for row in self._rows], 1)
        for row, part in zip(self._rows, parts, strict=True):
            row -= part


@torch.no_grad()
def backpropagate(network: MLP, x: Tensor, slope: Tensor) -> list[Signals]:
    """Each layer's signals, given the gradient at the network's output."""
    shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(network.sizes)]
    blocks = network.weight.split([rows * columns for rows, columns in shapes], 1)
    layers = [block.unflatten(1, shape) for block, shape in zip(blocks, shapes, strict=True)]
    one = x.new_ones(*x.shape[:2], 1)
    inputs, slopes = [torch.cat((x, one), -1)], [slope]
    outputs = []
    for layer in layers[:-1]:
        outputs.append(ACTIVATIONS[network.activation](matmul(inputs[-1], layer)))
        inputs.append(torch.cat((outputs[-1], one), -1))
    for layer, output in zip(layers[:0:-1], outputs[::-1], strict=True):
        derivative = output > 0 if network.activation == "relu" else 1 - output.square()
        slopes.append(matmul(slopes[-1], layer[:, :-1].mT) * derivative)
    return list(zip(inputs, slopes[::-1], strict=True))


def second_moment(x: Tensor) -> Tensor:
    """E[x xᵀ] over each seed's samples."""
    return matmul(x.mT, x) / x.shape[1]


def damped_inverses(a: Tensor, s: Tensor, damping: float) -> tuple[Tensor, Tensor]:
    """Factored Tikhonov damping: each factor takes a share of √damping that suits its size."""

    def size(factor: Tensor) -> Tensor:
        return factor.diagonal(0, 1, 2).contiguous().mean(-1).clamp(min=1e-12)[:, None, None]

    def inverse(factor: Tensor, share: Tensor) -> Tensor:
        damped = factor + share * damping**0.5 * torch.eye(factor.shape[1])
        return seedwise(lambda matrix: torch.linalg.inv_ex(matrix).inverse, damped)

    pi = (size(a) / size(s)).sqrt()
    return inverse(a, pi), inverse(s, 1 / pi)
