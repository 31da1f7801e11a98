"""Prices and discounts."""

import math
import os

TIERS = [(50, 0.12), (10, 0.05)]


def discount(quantity: int) -> float:
    """Return the discount for a quantity.

    >>> discount(10)
    0.05
    >>> discount(1)
    0.0
    """
    for minimum, rate in TIERS:
        if quantity >= minimum:
            return rate
    return 0.0


def calc_total(price, quantity):
    # TODO: support other currencies
    if price < 0 or quantity < 0:
        raise ValueError("negative input")
    return math.floor(price * quantity * (1 - discount(quantity)) * 100) / 100
