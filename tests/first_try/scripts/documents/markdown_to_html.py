# Convert the Markdown guide, which has front matter, into an HTML page with a table of contents.
from pathlib import Path

import markdown
import yaml

_, front, body = Path("docs/guide.md").read_text().split("---\n", 2)
meta = yaml.safe_load(front)
md = markdown.Markdown(extensions=["tables", "fenced_code", "toc"])
html = md.convert(body)
Path("guide.html").write_text(f"<title>{meta['title']}</title>\n{md.toc}\n{html}")


def show(tokens, depth=0):
    for token in tokens:
        print("  " * depth + f"{token['name']} (#{token['id']})")
        show(token["children"], depth + 1)


show(md.toc_tokens)
page = Path("guide.html").read_text()
print("Tags:", meta["tags"], "tables:", page.count("<table>"), "code blocks:", page.count("<pre>"))
