"""Uses the HTTP clients as scripts do."""

import asyncio
import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import httpx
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


def failure(request, *args, **options):
    try:
        request(*args, **options)
    except Exception as error:
        return type(error).__name__


files = {"f": ("a.bin", b"\x00\xff")}
for client in (requests, httpx):
    seen[client.__name__] = {
        "upload": client.post(f"{API}/upload", data={"a": "é"}, files=files).json(),
        "gzip": client.get(f"{API}/gzip", verify=False).text,
        "slow": client.get(f"{API}/slow", timeout=1).text,
        "failures": [
            failure(client.get, f"{API}/never", timeout=0.05),
            failure(client.get, inputs["closed"]),
            failure(client.get, inputs["untrusted"]),
            failure(client.get, "example"),
        ],
    }

with requests.Session() as session:
    retry = requests.adapters.Retry(total=2, status_forcelist=[404])
    session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
    seen["retried"] = failure(session.get, f"{API}/absent")
    seen["read timeout"] = session.get(f"{API}/late", timeout=(0.1, 20)).status_code == requests.codes.ok

with httpx.Client(base_url=API, auth=("me", "pw"), headers={"X-Try": "4"}, follow_redirects=True) as client:
    landed = client.post("/moved", content=iter([b"gone"]))
    seen["client"] = [[hop.status_code for hop in landed.history], landed.json(), dict(client.cookies)]
    seen["status"] = failure(client.get("/absent").raise_for_status)
    with client.stream("GET", "/bytes") as streamed:
        seen["streamed"] = [list(part) for part in streamed.iter_raw(2)]


async def main():
    async def parts():
        yield "é".encode()

    async with httpx.AsyncClient(base_url=API, limits=httpx.Limits(max_connections=5), timeout=20) as client:
        met = await asyncio.gather(*(client.get("/meet", params={"n": n}) for n in range(3)))
        async with client.stream("PUT", "/echo", content=parts()) as streamed:
            lines = [json.loads(line)["text"] async for line in streamed.aiter_lines()]
        late = await asyncio.gather(client.get("/never", timeout=0.05), return_exceptions=True)
    return [[each.json() for each in met], lines, type(late[0]).__name__]


async def with_aiohttp():
    async def post(url):
        try:
            async with session.post(url, json={"a": 1}) as answer:
                return await answer.json()
        except aiohttp.ClientError as error:
            return type(error).__name__

    async with aiohttp.ClientSession() as session:
        met = await asyncio.gather(*(post(f"{API}/meet?n={n}") for n in range(3)))
        return [
            met,
            (await post(f"{API}/moved"))["path"],
            await post(inputs["closed"]),
            await post(inputs["untrusted"]),
        ]


seen["async"] = asyncio.run(main())
seen["aiohttp"] = asyncio.run(with_aiohttp())
print(json.dumps(seen))
