"""CART synthesis: trees, and draws from their leaves."""

from bayessynth.cart.method import Cart, FittedCart

__all__ = ["Cart", "FittedCart"]
