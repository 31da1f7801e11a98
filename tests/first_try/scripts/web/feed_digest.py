# Turn the site's RSS feed into a Markdown digest, newest first.
import time
from pathlib import Path


def digest(url):
    import feedparser

    feed = feedparser.parse(url)
    yield f"# {feed.feed.title}"
    for entry in sorted(feed.entries, key=lambda e: e.published_parsed, reverse=True):
        yield f"- {time.strftime('%Y-%m-%d', entry.published_parsed)}: [{entry.title}]({entry.link})"


print("\n".join(digest(Path("site_url.txt").read_text().strip() + "/feed.xml")))
