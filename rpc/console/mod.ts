import { Hono } from "hono";
import { type Asset, ASSETS, PAGE, readAsset } from "./assets.ts";

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy allowed, the browser refuses every way of turning a string into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** The web console's page and assets. They hold no data, so they need no token: the page asks for one. */
export function consoleApp(): Hono {
  const app = new Hono();

  app.get("/", () => serve(PAGE));
  for (const asset of ASSETS) app.get(`/console/${asset.path}`, () => serve(asset));
  return app;
}

async function serve(asset: Asset): Promise<Response> {
  return new Response(await readAsset(asset), {
    headers: {
      "Content-Type": `${asset.type}; charset=utf-8`,
      "Content-Security-Policy": CONTENT_SECURITY_POLICY,
      "X-Content-Type-Options": "nosniff",
      "X-Frame-Options": "DENY",
      "Referrer-Policy": "no-referrer",
      "Cache-Control": "no-cache",
    },
  });
}
