// Runs in QuickJS. It has the exports of `node-fetch`, and makes its requests with the script's own `fetch`.

class FetchError extends Error {
  name = "FetchError";
  type = "system";
}

class AbortError extends Error {
  name = "AbortError";
  type = "aborted";
}

async function nodeFetch(target, init) {
  try {
    const response = await fetch(target, init);
    return Object.defineProperty(response, "buffer", { value: async () => Buffer.from(await response.arrayBuffer()) });
  } catch (cause) {
    if (init?.signal?.aborted) throw new AbortError("The operation was aborted.", { cause });
    throw Object.assign(new FetchError(cause.message, { cause }), { code: cause.code });
  }
}

const isRedirect = (status) => [301, 302, 303, 307, 308].includes(status);
const { Blob, File, FormData, Headers, Request, Response } = globalThis;

module.exports = Object.assign(nodeFetch, { default: nodeFetch, AbortError, FetchError, isRedirect });
Object.assign(nodeFetch, { Blob, File, FormData, Headers, Request, Response });
