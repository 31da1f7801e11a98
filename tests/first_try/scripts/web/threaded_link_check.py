# Check the links on the home page in parallel.
from concurrent.futures import ThreadPoolExecutor, as_completed

import requests
from lxml import html

base = open("site_url.txt").read().strip()
links = html.fromstring(requests.get(base, timeout=10).content).xpath("//a/@href")

results = {}
with ThreadPoolExecutor(max_workers=4) as pool:
    futures = {pool.submit(requests.head, base + link, timeout=10): link for link in links}
    for future in as_completed(futures):
        results[futures[future]] = future.result()
for link, response in sorted(results.items()):
    print(response.status_code, link, response.headers.get("Location", "-"))
