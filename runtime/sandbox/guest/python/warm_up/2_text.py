"""Text, JSON and regular expressions."""

import json
import re
import textwrap
from collections import Counter, defaultdict

rows = [{"id": n, "name": f"Item {n % 97}", "price": n * 1.25, "tags": ["a", "é"], "gone": None} for n in range(1500)]
text = json.dumps(rows, indent=2, sort_keys=True)

for _ in range(12):
    assert json.loads(json.dumps(rows)) == rows
    words = Counter(word.strip(",:").lower() for word in text[:40_000].replace('"', "").split())
    lengths = defaultdict(list)
    for match in re.finditer(r"(?i)\b(item) (\d+)|[a-z_]+(?=\")", text[:40_000]):
        lengths[len(match[0])].append(match.groups())

print(words.most_common(3), re.sub(r"\s+", " ", text[:500]).title(), textwrap.fill(text[:500]), f"{1.5:.2f}")
