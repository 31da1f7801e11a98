/** The packages whose build for Node needs sockets, threads or the like, while their build for browsers works here. */
export const BROWSER_BUILDS: readonly string[] = [
  "axios",
  "chalk",
  "cheerio",
  "cross-fetch",
  "fflate",
  "isomorphic-fetch",
  "jszip",
  "lru-cache",
];
