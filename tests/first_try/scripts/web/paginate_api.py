# Fetch every page of the product API and value the stock per category.
from collections import defaultdict

import requests

base = open("site_url.txt").read().strip()
products, page = [], 1
with requests.Session() as session:
    session.headers["Accept"] = "application/json"
    while page:
        response = session.get(f"{base}/api/products", params={"page": page}, timeout=10)
        response.raise_for_status()
        data = response.json()
        products += data["items"]
        page = data["next_page"]

value = defaultdict(float)
for product in products:
    value[product["category"]] += product["price"] * product["stock"]
print(len(products), "products")
for category, amount in sorted(value.items()):
    print(f"{category}: {amount:.2f}")
