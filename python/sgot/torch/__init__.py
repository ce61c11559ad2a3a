"""The distance as a differentiable loss for PyTorch."""

from sgot.torch._loss import distance

__all__ = ["distance"]
