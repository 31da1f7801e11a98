# Find the most profitable production plan and the cheapest assignment of jobs to machines.
import numpy as np
from scipy.optimize import linear_sum_assignment, linprog

profit = np.array([30, 45, 22])
result = linprog(-profit, A_ub=[[2, 4, 1], [3, 2, 2], [1, 1, 1]], b_ub=[400, 360, 150], method="highs")
for name, amount in zip(["chairs", "tables", "stools"], result.x):
    print(f"{name}: {abs(amount):.1f}")
print(f"Profit: {-result.fun:.2f}")

cost = np.array([[9, 2, 7], [6, 4, 3], [5, 8, 1]])
rows, cols = linear_sum_assignment(cost)
print("Assignment:", dict(zip(rows.tolist(), cols.tolist())), "cost", cost[rows, cols].sum())
