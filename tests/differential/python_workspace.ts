/** The files that each Python pipeline starts with. */
export const files = {
  "data/sales.csv": `date,region,product,units,price
2024-01-05,north,Widget,12,19.99
2024-01-17,south,"Gadget, large",3,1249.50
2024-02-02,north,Éclair tin,140,4.25
2024-02-29,east,Widget,7,19.99
2024-03-11,south,"The ""Best"" Gizmo",1,10000
`,
  "data/users.json": JSON.stringify([
    { id: 1, name: "Zoë Åberg", team: "core", zone: "Europe/Stockholm" },
    { id: 2, name: "Adam Smith", team: "web", zone: "America/New_York" },
    { id: 3, name: "李雷", team: "core", zone: "Asia/Shanghai" },
  ]),
  "data/events.jsonl": `{"at":"2024-03-10T06:30:00+00:00","user":2,"kind":"login"}
{"at":"2024-03-10T07:15:00+00:00","user":2,"kind":"purchase"}
{"at":"2024-03-10T07:16:30+00:00","user":
{"at":"2024-04-01T23:00:00+00:00","user":3,"kind":"login"}
`,
  "data/legacy.txt": Uint8Array.from("caf\xe9\r\nna\xefve\rend\n", (letter) => letter.charCodeAt(0)),
  "data/excel.csv": '\ufeffname;note\r\nAna;"two\r\nlines"\r\n',
  "data/pixel.bin": Uint8Array.from({ length: 256 }, (_, index) => index),
  "data/feed.xml":
    '<feed><item id="1"><title>Tea &amp; cake</title></item><item id="2"><title>Été</title></item></feed>',
  "logs/app.log": "10:00 INFO started\n10:01 WARN slow query\n10:02 ERROR lost connection\n10:03 INFO recovered\n",
  "logs/old/app.1.log": "09:00 INFO started\n09:30 ERROR disk full\n",
  "docs/guide.md": "# Guide\n\nSee [setup](setup.md) and [gone](gone.md).\n",
  "docs/setup.md": "# Setup\n\nBack to the [guide](guide.md).\nTODO: finish\n",
  "docs/read me ü.md": "# Spaces\n",
  "shop/__init__.py": 'from .prices import total\n\n__all__ = ["total"]\n',
  "shop/prices.py": `def total(units, price):
    """
    >>> total(2, 1.5)
    3.0
    """
    return round(units * price, 2)  # TODO: tax
`,
  "shop/rates.json": '{"vat": 0.2}\n',
  "checks/test_prices.py": `import unittest
from shop import total

class Prices(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(3, 2), 6)

    def test_wrong(self):
        self.assertEqual(total(1, 1), 2)
`,
  "lib/slug.py": 'def slug(text):\n    return "-".join(text.lower().split())\n',
  "settings.py": "RETRIES = 3\n",
  "app.ini": "[DEFAULT]\nroot = /srv\n\n[server]\nport = 8080\ndebug = yes\nlogs = %(root)s/logs\n",
  "pyproject.toml": '[project]\nname = "shop"\nversion = "1.9.3"\n',
  ".hidden": "secret\n",
};
