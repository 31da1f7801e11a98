/**
 * The entry point for `deno install -g`, which fetches every package that it can find by following imports, including
 * the extras. It cannot follow an import whose address is computed.
 */

await import(new URL("../cli/main.ts", import.meta.url).href);
