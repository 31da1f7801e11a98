import type { Extractor } from "../../backends/extract/extractor.ts";
import type { UrlGuard } from "../../backends/http/url_guard.ts";
import type { Lazy } from "../../runtime/lib/async.ts";
import type { Tool } from "../../runtime/tool/tool.ts";
import type { WebConfig } from "./config.ts";
import { httpRequest } from "./http_request.ts";
import { webExtract } from "./web_extract.ts";

export interface WebDeps {
  config: WebConfig;
  guard: UrlGuard;
  extractor: Lazy<Extractor>;
}

/** The tools of the `web` toolset that fetch what a caller names. */
export function webTools({ config, guard, extractor }: WebDeps): Tool[] {
  return [webExtract(config, guard, extractor), httpRequest(config, guard)];
}
