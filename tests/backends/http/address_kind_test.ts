import assert from "node:assert/strict";
import * as fc from "fast-check";
import { addressKind } from "../../../backends/http/address_kind.ts";
import { UrlGuard } from "../../../backends/http/url_guard.ts";

const KINDS = {
  public: "8.8.8.8 1.1.1.1 9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0 169.253.0.1 " +
    "2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::1",
  loopback: "127.0.0.1 127.255.255.254 0.0.0.0 0.1.2.3 ::1 :: ::ffff:127.0.0.1 ::ffff:7f00:1 64:ff9b::7f00:1",
  private: "10.0.0.0 10.255.255.255 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 100.100.100.200 fc00::1 " +
    "fd00:ec2::254 ::ffff:10.0.0.1 2002:c0a8:101::",
  "link-local": "169.254.0.1 169.254.169.254 fe80::1 fe80::1%eth0 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe",
  reserved: "224.0.0.1 255.255.255.255 240.0.0.1 192.0.0.192 198.18.0.1 192.0.2.1 ff02::1 fec0::1 ::7f00:1 2001::1 " +
    "64:ff9b:1::1 2001:db8::1 example.com",
};

/** It resolves no name for real, and `resolve` connects to nothing. */
function guardWith(allow_private_urls, names = {}) {
  const lookup = (host) => Promise.resolve((names[host] ?? []).map((address) => ({ address, family: 4 })));
  const guard = new UrlGuard({ allow_private_urls }, lookup);
  return (url) => guard.resolve(url, new AbortController().signal).then(() => "passes", ({ code }) => code);
}

Deno.test("addressKind knows each range to its edges, and sees through wrapped IPv4", () => {
  for (const [kind, addresses] of Object.entries(KINDS)) {
    for (const address of addresses.split(" ")) assert.equal(addressKind(address), kind, address);
  }
});

Deno.test("no spelling of an address changes the guard's decision", async () => {
  const verdict = guardWith(false);
  const octet = fc.integer({ min: 0, max: 255 });
  const first = fc.oneof(octet, fc.constantFrom(0, 10, 127, 169, 172, 192));

  await fc.assert(
    fc.asyncProperty(first, octet, octet, octet, async (a, b, c, d) => {
      const octets = [a, b, c, d];
      const whole = octets.reduce((sum, part) => sum * 256 + part);
      const dotted = octets.join(".");
      const octal = octets.map((part) => `0${part.toString(8)}`).join(".");
      const expected = addressKind(dotted) === "public" ? "passes" : "denied";

      for (const host of [dotted, whole, `0x${whole.toString(16)}`, octal, `${dotted}.`, `[::ffff:${dotted}]`]) {
        assert.equal(await verdict(`http://site.test@${host}/`), expected, `${host}`);
      }
    }),
    { seed: 9, numRuns: 200 },
  );
});

Deno.test("the guard checks every address of a name, and takes only http(s)", async () => {
  const verdict = guardWith(false, { "good.test": ["8.8.8.8"], "mixed.test": ["8.8.8.8", "10.0.0.1"] });
  const expected = {
    "https://good.test/": "passes",
    "https://mixed.test/": "denied",
    "https://absent.test/": "not_found",
    "http://LOCALHOST./": "denied",
    "http://app.localhost/": "denied",
    "file:///etc/passwd": "denied",
    "ftp://good.test/": "denied",
    "data:,hi": "denied",
    "good.test/page": "invalid_arguments",
    "good.test:8080/page": "invalid_arguments",
  };
  for (const [url, code] of Object.entries(expected)) assert.equal(await verdict(url), code, url);
});

Deno.test("a list opens only its hosts and ports, and true opens no other scheme", async () => {
  const verdict = guardWith(["localhost:3000", "NAS.test", "10.0.0.2:80"], { "nas.test": ["10.0.0.1"] });
  const urls = ["localhost:3000", "localhost:3001", "nas.test:5000", "10.0.0.1", "10.0.0.2", "10.0.0.2:81"];

  assert.deepEqual(
    await Promise.all(urls.map((host) => verdict(`http://${host}/`))),
    ["passes", "denied", "passes", "denied", "passes", "denied"],
  );
  assert.deepEqual([await guardWith(true)("http://10.0.0.1"), await guardWith(true)("file:///")], ["passes", "denied"]);
});
