# Fit Newton's law of cooling to measurements and find when the drink reaches 40 degrees.
import numpy as np
from scipy.optimize import brentq, curve_fit

minutes = np.array([0, 2, 5, 10, 15, 20, 30, 45])
degrees = np.array([90.2, 83.1, 74.6, 62.3, 53.4, 46.0, 36.1, 27.9])


def model(t, room, excess, k):
    return room + excess * np.exp(-k * t)


params, _ = curve_fit(model, minutes, degrees, p0=(20, 70, 0.05))
print("room = {:.1f}, excess = {:.1f}, k = {:.3f}".format(*params))
print(f"RMSE {np.sqrt(np.mean((model(minutes, *params) - degrees) ** 2)):.2f}")
print(f"40 degrees after {brentq(lambda t: model(t, *params) - 40, 0, 100):.1f} minutes")
