# Cluster the iris flowers and see how well the clusters match the species.
import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_score

X, species = load_iris(return_X_y=True)
labels = KMeans(n_clusters=3, n_init=20, random_state=0).fit_predict(X)
print("Cluster sizes:", sorted(np.bincount(labels).tolist()))
print(f"Silhouette {silhouette_score(X, labels):.2f}, adjusted Rand {adjusted_rand_score(species, labels):.2f}")
print("Variance explained:", PCA(2).fit(X).explained_variance_ratio_.round(3).tolist())
