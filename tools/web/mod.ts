import type { Extractor } from "../../backends/extract/extractor.ts";
import type { UrlGuard } from "../../backends/http/url_guard.ts";
import type { Lazy } from "../../runtime/lib/async.ts";
import type { Tool } from "../../runtime/tool/tool.ts";
import type { WebConfig } from "./config.ts";
import { httpRequest } from "./http_request.ts";
import { webExtract } from "./web_extract.ts";

export interface WebNeeds {
  config: WebConfig;
  guard: UrlGuard;
  extractor: Lazy<Extractor>;
}

/** The tools of the `web` toolset that fetch what a caller names. */
export function webTools(needs: WebNeeds): Tool[] {
  return [webExtract(needs), httpRequest(needs)];
}
