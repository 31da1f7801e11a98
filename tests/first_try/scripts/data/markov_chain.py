# Find the long-run shares of a Markov chain of subscription plans.
import numpy as np

np.set_printoptions(precision=4, suppress=True)
states = ["free", "plus", "pro"]
P = np.array([[0.85, 0.12, 0.03], [0.10, 0.80, 0.10], [0.04, 0.06, 0.90]])
assert np.allclose(P.sum(axis=1), 1)

print("After a year:", np.array([1, 0, 0]) @ np.linalg.matrix_power(P, 12))
values, vectors = np.linalg.eig(P.T)
steady = np.real(vectors[:, np.argmax(values.real)])
steady /= steady.sum()
np.save("steady.npy", steady)
for state, share in zip(states, np.load("steady.npy")):
    print(f"{state}: {share:.2%}")
