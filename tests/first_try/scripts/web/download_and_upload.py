# Stream the CSV export to disk, checksum it and upload it again as a form attachment.
import hashlib
from pathlib import Path

import requests

base = Path("site_url.txt").read_text().strip()
with requests.get(f"{base}/export.csv", stream=True, timeout=10) as response, open("export.csv", "wb") as f:
    response.raise_for_status()
    print("Type:", response.headers["Content-Type"])
    for chunk in response.iter_content(chunk_size=256):
        f.write(chunk)
print("SHA-256:", hashlib.sha256(Path("export.csv").read_bytes()).hexdigest())

with open("export.csv", "rb") as f:
    print(requests.post(f"{base}/api/upload", files={"file": f}, data={"note": "nightly"}, timeout=10).json())
