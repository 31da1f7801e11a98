# Fetch the report with retries, and fall back to the cached one if the server stays busy.
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3.util.retry import Retry

base = Path("site_url.txt").read_text().strip()
session = requests.Session()
session.mount(base, HTTPAdapter(max_retries=Retry(total=2, backoff_factor=0.01, status_forcelist=[502, 503])))

try:
    report = session.get(f"{base}/api/report", timeout=10).json()
except requests.exceptions.RequestException as error:
    print("Live report failed:", type(error).__name__)
    report = session.get(f"{base}/api/report/cached", timeout=10).json()
print(report)
