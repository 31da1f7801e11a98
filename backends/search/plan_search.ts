import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolGateway } from "../tool_gateway/gateway.ts";
import type { SearchConfig } from "./config.ts";
import { credentialOf, SEARCH_PROVIDERS, type SearchBackend } from "./providers.ts";

const BACKENDS = Object.keys(SEARCH_PROVIDERS) as SearchBackend[];
const OTHER_SPELLINGS = new Map([["ddgs", "duckduckgo"], ["brave-free", "brave"], ["nous", "gateway"]]);

/** Hermes' public services that we lack. Any other unknown name may be a private one, misspelled. */
const LACKED = ["exa", "parallel", "xai"];

interface Deps {
  config: SearchConfig;
  env: Environment;
  gateway: ToolGateway;
}

export interface SearchPlan {
  /** To be tried in order. */
  backends: SearchBackend[];
  /** The service that the config names, if we lack it. */
  passedOver?: string;
  /** Why there are no backends, and what to set. */
  unavailable?: string;
}

/** Who may be shown a query. A backend that the config names is the only one, even when it fails. */
export function planSearch({ config, env, gateway }: Deps): SearchPlan {
  const isReady = (backend: SearchBackend) =>
    backend === "gateway" ? gateway.isLoggedIn : backend === "duckduckgo" || credentialOf(backend, env) !== "";

  const given = (config.search_backend || (config.use_gateway ? "gateway" : config.backend) || "auto").toLowerCase();
  let name = OTHER_SPELLINGS.get(given) ?? given;

  // To Hermes, the gateway is a way to reach Firecrawl.
  if (name === "firecrawl" && (config.use_gateway || (!isReady(name) && gateway.isLoggedIn))) name = "gateway";

  if (name === "auto" || LACKED.includes(name)) {
    // Whoever runs a SearXNG does not want its queries to go to a service that they never set up.
    const backends = BACKENDS.filter(isReady).filter((backend) => backend !== "duckduckgo" || !isReady("searxng"));
    return { backends, passedOver: name === "auto" ? undefined : name };
  }

  const backend = BACKENDS.find((backend) => backend === name);
  if (!backend) {
    const unavailable = `There is no search backend "${given}". Set web.search_backend to one of: auto, `;
    return { backends: [], unavailable: `${unavailable}${BACKENDS.join(", ")}.` };
  }
  if (isReady(backend)) return { backends: [backend] };

  const { title, variables: [variable] } = SEARCH_PROVIDERS[backend];
  const advice = variable ? `Set ${variable}.` : ToolGateway.ADVICE;
  return { backends: [], unavailable: `The config chooses ${title} for searches. ${advice}` };
}
