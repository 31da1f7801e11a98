# Find the shortest delivery route and the weak points of the road network.
import csv

import networkx as nx

G = nx.Graph()
with open("data/routes.csv") as f:
    for row in csv.DictReader(f):
        G.add_edge(row["source"], row["target"], weight=int(row["km"]))

length, path = nx.single_source_dijkstra(G, "depot", "hills")
print(" -> ".join(path), f"({length} km)")
print("Cut points:", sorted(nx.articulation_points(G)))
print("Spanning tree:", nx.minimum_spanning_tree(G).size(weight="weight"), "km")
for node, score in sorted(nx.pagerank(G).items()):
    print(f"{node:8} {score:.3f}")
