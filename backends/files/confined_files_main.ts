/** The process in which the local file backend runs. */

import { serveRequests } from "../../runtime/confined/serve_requests.ts";
import type { FileRequest } from "./confined_files.ts";
import { localFiles } from "./local_files.ts";
import { discardDrafts } from "./write_atomically.ts";

await serveRequests(async (request: FileRequest, signal) => {
  switch (request.method) {
    case "realPath":
      return await localFiles.realPath(request.path, { signal });
    case "read": {
      const part = await localFiles.read(request.path, request.range, { signal });
      return { ...part, bytes: part.bytes.toBase64() };
    }
    case "write": {
      const file = { bytes: Uint8Array.fromBase64(request.bytes), mode: request.mode };
      return await localFiles.write(request.path, file, { signal });
    }
    case "discardDrafts":
      return await discardDrafts(request.path, request.pid);
    case "remove":
      return await localFiles.remove(request.path, { signal });
    case "operate":
      return await localFiles.operate(request.operation, { signal });
    case "list":
      return await localFiles.list(request.path, request.limits, { signal });
  }
});
