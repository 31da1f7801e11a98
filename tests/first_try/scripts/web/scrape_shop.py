# Scrape all pages of the shop and list the cheapest products that are in stock.
from pathlib import Path
from urllib.parse import urljoin

import requests
from bs4 import BeautifulSoup

url = Path("site_url.txt").read_text().strip() + "/shop"
found = []
while url:
    response = requests.get(url, headers={"User-Agent": "price-check/1.0"}, timeout=10)
    soup = BeautifulSoup(response.text, "html.parser")
    print("Read", soup.title.string)
    for card in soup.select("div.product:not(.sold-out)"):
        found.append((float(card.select_one(".price").text.lstrip("€")), card.h2.text))
    link = soup.find("a", rel="next")
    url = urljoin(url, link["href"]) if link else None

for price, name in sorted(found)[:5]:
    print(f"{name}: €{price:.2f}")
