"""Uses the HTTP clients as scripts do."""

import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import requests
from requests.exceptions import HTTPError

API = inputs["api"]
seen = {}

with urllib.request.urlopen(f"{API}/moved") as answer:
    seen["urlopen"] = [answer.status, answer.url, answer.headers["content-type"], json.load(answer)["path"]]
posted = urllib.request.Request(f"{API}/echo", iter([b"a", "é".encode()]), {"X-Try": "1"}, method="PUT")
seen["chunked"] = json.load(urllib.request.urlopen(posted))
seen["bytes"] = list(urllib.request.urlopen(f"{API}/bytes").read())
try:
    urllib.request.urlopen(f"{API}/absent")
except urllib.error.HTTPError as error:
    seen["404"] = [error.code, error.read().decode()]
try:
    urllib.request.urlopen(API.replace("127.0.0.1", "localhost"))
except urllib.error.URLError as error:
    seen["barred"] = type(error.reason).__name__

got = requests.get(f"{API}/echo?a=1", params={"q": "茶 &", "n": [1, 2], "none": None}, auth=("me", "pw"))
seen["get"] = [got.ok, got.url, got.headers["CONTENT-TYPE"], got.json()["authorization"], got.links["next"]["url"]]
seen["json"] = requests.post(f"{API}/echo", json={"a": [1]}, headers={"x-try": "2"}).json()
seen["form"] = requests.patch(f"{API}/echo", data={"a": "b c"}).json()["text"]
seen["manual"] = requests.get(f"{API}/moved", allow_redirects=False).status_code
seen["content"] = list(b"".join(requests.get(f"{API}/bytes", stream=True).iter_content(1)))

with requests.Session() as session:
    session.headers.update({"X-Try": "3"})
    landed = session.post(f"{API}/moved", data="gone")
    seen["session"] = [[hop.status_code for hop in landed.history], landed.json()]
try:
    requests.get(f"{API}/absent").raise_for_status()
except HTTPError as error:
    seen["raised"] = [str(error), error.response.text]
try:
    requests.get(f"{API}/never", timeout=0.05)
except requests.Timeout:
    seen["timeout"] = True

with ThreadPoolExecutor(3) as pool:
    seen["together"] = list(pool.map(lambda n: requests.get(f"{API}/meet?n={n}").json(), range(3)))

print(json.dumps(seen))
