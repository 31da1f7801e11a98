"""Loops, numbers, classes and the built-in containers."""

import math
import statistics
from dataclasses import dataclass


@dataclass(order=True)
class Point:
    x: float
    y: int

    def length(self) -> float:
        return math.sqrt(self.x**2 + self.y * self.y)


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


totals: dict[str, int] = {}
for n in range(60_000):
    key = str(n % 1000)
    totals[key] = totals.get(key, 0) + (n * n // 7 ^ n >> 2 & 0xFF) - abs(-n)

points = sorted(Point(n / 3, n * 7919 % 101) for n in range(4000))
lengths = [round(point.length(), 2) for point in points if isinstance(point, Point)]
pairs = {(a, b) for a, b in zip(range(20_000), reversed(range(20_000)), strict=True)}

print(fibonacci(22), statistics.mean(lengths), sum(lengths), max(totals.items(), key=lambda pair: pair[1]), len(pairs))
