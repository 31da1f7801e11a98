import { DomUtils, parseDocument } from "htmlparser2";
import { ToolError } from "../../runtime/lib/errors.ts";
import { HostedService } from "../http/hosted_service.ts";
import { type Hit, quoteBangs, type SearchRequest } from "./provider.ts";

type Element = ReturnType<typeof DomUtils.findAll>[number];
type Parent = Pick<Element, "children">;

const ADVICE = "Try again later, or set a key such as TAVILY_API_KEY or BRAVE_API_KEY.";
const HOME = "https://duckduckgo.com";

/** DuckDuckGo has no API for results, so this reads its page for browsers without JavaScript. */
export async function* search({ query, env, timeoutSeconds, signal }: SearchRequest): AsyncIterable<Hit[]> {
  const service = new HostedService({
    title: "DuckDuckGo",
    baseUrl: env.DUCKDUCKGO_BASE_URL || "https://html.duckduckgo.com",
    keyAdvice: ADVICE,
    headers: { "user-agent": "Mozilla/5.0 (compatible; Talaria)", referer: "https://html.duckduckgo.com/" },
    timeoutSeconds,
  });

  let body: URLSearchParams | undefined = new URLSearchParams({ q: quoteBangs(query), b: "" });
  while (body) {
    const { status, bytes } = await service.send({ path: "/html/", body, signal });
    const page = parseDocument(new TextDecoder().decode(bytes));

    if (status === 202 || DomUtils.getElementById("challenge-form", page.children)) {
      throw new ToolError(
        "limit_exceeded",
        `DuckDuckGo asked for proof of a human, as it does to busy callers. ${ADVICE}`,
      );
    }

    const results = withClass("result", page);
    if (results.length === 0 && withClass("no-results", page).length === 0) {
      throw service.malformed("Its page has neither results nor word that there are none");
    }

    yield results.filter((result) => !hasClass("result--ad", result)).map(hitOf);
    body = nextForm(page);
  }
}

function hitOf(result: Element): Hit {
  const [link] = withClass("result__a", result);
  const description = DomUtils.textContent(withClass("result__snippet", result));

  return { url: targetOf(link?.attribs.href ?? ""), title: link && DomUtils.textContent(link), description };
}

/** A link's real URL, without the click-tracking redirect. It is empty for an ad. */
function targetOf(href: string): string {
  const url = URL.parse(href, HOME);
  if (url?.hostname !== "duckduckgo.com") return href;
  if (url.pathname === "/l/") return targetOf(url.searchParams.get("uddg") ?? "");

  return url.pathname === "/y.js" ? "" : href;
}

/** The form for the next page. It holds a token that DuckDuckGo requires. */
function nextForm(page: Parent): URLSearchParams | undefined {
  const inputs = DomUtils.getElementsByTagName("form", page.children)
    .map((form) => DomUtils.getElementsByTagName("input", form).map(({ attribs }) => attribs))
    .find((inputs) => inputs.some(({ type, value }) => type === "submit" && value === "Next"));

  return inputs && new URLSearchParams(inputs.flatMap(({ name, value = "" }) => name ? [[name, value]] : []));
}

function withClass(name: string, { children }: Parent): Element[] {
  return DomUtils.findAll((element) => hasClass(name, element), children);
}

function hasClass(name: string, { attribs }: Element): boolean {
  return attribs.class?.split(/\s+/).includes(name) ?? false;
}
