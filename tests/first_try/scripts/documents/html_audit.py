# Extract the outline and readable text of an HTML report, and flag images without alt text.
import re

from bs4 import BeautifulSoup

with open("docs/report.html", encoding="utf-8") as f:
    soup = BeautifulSoup(f, "lxml")
for tag in soup(["script", "style", "nav"]):
    tag.decompose()

for heading in soup.find_all(re.compile(r"^h[1-6]$")):
    print("#" * int(heading.name[1]), heading.get_text())
print("Intro:", soup.p.get_text())
print("No alt text:", [img["src"] for img in soup.select("img:not([alt])")])
print("Words:", len(soup.main.get_text(" ", strip=True).split()))
