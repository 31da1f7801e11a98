import type { Environment } from "../../runtime/lib/environment.ts";
import type { ToolGateway } from "../tool_gateway/gateway.ts";

export interface SearchRequest {
  query: string;
  limit: number;
  /** The value of the first of the provider's `variables` that is set. */
  credential: string;
  env: Environment;
  gateway: ToolGateway;
  /** For each page. */
  timeoutSeconds: number;
  signal: AbortSignal;
}

/** In plain text. */
export interface Hit {
  url: string;
  title?: string | null;
  description?: string | null;
}

/** Gives page after page, for as long as the service has more and the caller asks. */
export type Search = (request: SearchRequest) => AsyncIterable<Hit[]>;

export interface SearchProvider {
  title: string;
  /** Any one of them sets it up. */
  variables: readonly string[];
  load(): Promise<Search>;
}

/** In the order in which they are tried. */
export const SEARCH_PROVIDERS = {
  firecrawl: {
    title: "Firecrawl",
    variables: ["FIRECRAWL_API_KEY", "FIRECRAWL_API_URL"],
    load: async () => (await import("./firecrawl.ts")).searchFirecrawl,
  },
  gateway: {
    title: "Tool Gateway",
    variables: [],
    load: async () => (await import("./firecrawl.ts")).searchGateway,
  },
  tavily: {
    title: "Tavily",
    variables: ["TAVILY_API_KEY"],
    load: async () => (await import("./tavily.ts")).searchTavily,
  },
  brave: {
    title: "Brave",
    variables: ["BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"],
    load: async () => (await import("./brave.ts")).searchBrave,
  },
  bing: {
    title: "Bing",
    variables: ["BING_API_KEY"],
    load: async () => (await import("./bing.ts")).searchBing,
  },
  searxng: {
    title: "SearXNG",
    variables: ["SEARXNG_URL"],
    load: async () => (await import("./searxng.ts")).searchSearxng,
  },
  duckduckgo: {
    title: "DuckDuckGo",
    variables: [],
    load: async () => (await import("./duckduckgo.ts")).searchDuckDuckGo,
  },
} as const satisfies Record<string, SearchProvider>;

export type SearchBackend = keyof typeof SEARCH_PROVIDERS;

export function credentialOf(backend: SearchBackend, env: SearchRequest["env"]): string {
  const { variables }: SearchProvider = SEARCH_PROVIDERS[backend];
  return variables.map((name) => env[name]?.trim()).find(Boolean) ?? "";
}
