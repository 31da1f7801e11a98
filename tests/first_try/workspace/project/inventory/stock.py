import json
from dataclasses import dataclass, field

from inventory.pricing import calc_total


@dataclass
class Stock:
    """Counts by item."""

    counts: dict = field(default_factory=dict)

    def add(self, item, quantity=1):
        self.counts[item] = self.counts.get(item, 0) + quantity

    def remove(self, item, quantity=1):
        # FIXME: not safe across threads
        if self.counts.get(item, 0) < quantity:
            raise KeyError(item)
        self.counts[item] -= quantity

    def value(self, prices):
        """Return what the stock is worth."""
        return sum(calc_total(prices[item], n) for item, n in self.counts.items())
