# Call the API with the standard library only, including a POST and an error.
import json
import urllib.error
import urllib.parse
import urllib.request

base = open("site_url.txt").read().strip()


def call(path, payload=None):
    body = json.dumps(payload).encode() if payload else None
    headers = {"Content-Type": "application/json", "Authorization": "Bearer demo-token"}
    try:
        with urllib.request.urlopen(urllib.request.Request(base + path, body, headers), timeout=10) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, json.loads(error.read())


status, data = call("/api/products?" + urllib.parse.urlencode({"category": "kitchen"}))
print(status, [item["id"] for item in data["items"]])
print(*call("/api/orders", {"product_id": 3, "quantity": 2}))
print(*call("/api/products/404"))
