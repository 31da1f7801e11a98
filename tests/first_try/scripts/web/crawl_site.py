# Crawl the site breadth first with the standard library and list its pages.
from collections import deque
from html.parser import HTMLParser
from urllib.error import HTTPError
from urllib.request import urlopen


class Links(HTMLParser):
    def __init__(self):
        super().__init__()
        self.links = []

    def handle_starttag(self, tag, attrs):
        if tag == "a":
            self.links.append(dict(attrs).get("href", ""))


base = open("site_url.txt").read().strip()
queue, seen = deque(["/"]), {"/"}
while queue:
    path = queue.popleft()
    parser = Links()
    try:
        with urlopen(base + path) as response:
            parser.feed(response.read().decode(response.headers.get_content_charset()))
            print(path, "->", response.url.removeprefix(base), f"({len(parser.links)} links)")
    except HTTPError as error:
        print(path, "-> error", error.code)
    for link in parser.links:
        if link.startswith("/") and link not in seen:
            seen.add(link)
            queue.append(link)
