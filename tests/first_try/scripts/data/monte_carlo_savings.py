# Simulate twenty years of savings and report the percentiles.
import numpy as np

rng = np.random.default_rng(42)
returns = rng.normal(0.05, 0.12, size=(5000, 20))
balance = np.full(5000, 10_000.0)
for year in range(20):
    balance = balance * (1 + returns[:, year]) + 3000

for p, value in zip((5, 50, 95), np.percentile(balance, [5, 50, 95])):
    print(f"P{p}: {value:,.0f}")
print(f"Chance of ending below what was paid in: {(balance < 70_000).mean():.2%}")
