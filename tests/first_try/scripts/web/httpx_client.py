# Query the API with httpx, follow a redirect and back off while the server is busy.
import time
from pathlib import Path

import httpx

with httpx.Client(base_url=Path("site_url.txt").read_text().strip(), timeout=10, follow_redirects=True) as client:
    garden = client.get("/api/products", params={"category": "garden"}).json()
    print(garden["total"], "garden products, dearest:", max(garden["items"], key=lambda p: p["price"])["name"])
    print("/old-shop is now", client.get("/old-shop").url.path)

    for attempt in range(1, 4):
        try:
            print(client.get("/api/report").raise_for_status().json())
            break
        except httpx.HTTPStatusError as error:
            print(f"Attempt {attempt}: HTTP {error.response.status_code}")
            time.sleep(float(error.response.headers.get("retry-after", 1)) + 0.01 * attempt)
    else:
        print("Giving up")
