/** Which packages are fetched when. A package's own dependencies come with it. */

import { SANDBOX_PACKAGES } from "../sandbox/launch.ts";

/** Packages that are fetched together. */
export interface PackageGroup {
  /** Completes "the packages for …". */
  feature: string;
  /** Names in the import map of `deno.json`, each perhaps with a path inside the package. */
  packages: readonly string[];
}

/** What the first run fetches, besides those that Deno needs to parse the command line. */
export const BASE: PackageGroup = {
  feature: "scripts and the basic tools",
  packages: [
    ...SANDBOX_PACKAGES,
    // It builds macOS's command sandbox. If a later fetch failed, commands would have no sandbox.
    ...Deno.build.os === "darwin" ? ["@anthropic-ai/sandbox-runtime"] : [],
    "@cfworker/json-schema",
    "@renovatebot/pep440",
    "@vscode/ripgrep",
    "chardet",
    "croner",
    "diff",
    "fastest-levenshtein",
    "fflate",
    "hono",
    "html-encoding-sniffer",
    "htmlparser2",
    "iconv-lite",
    "ipaddr.js",
    "minisearch",
    "p-limit",
    "picomatch",
    "unbash",
    "ws",
    "yaml",
    "zod",
  ],
};

/** What is fetched when a feature is first used. Call `fetchExtra` before importing one of these packages. */
export const EXTRAS = {
  "ai-sdk": { feature: "modelTools()", packages: ["ai"] },
  browser: { feature: "the browser", packages: ["playwright-core"] },
  daytona: { feature: "the Daytona backend", packages: ["@daytona/sdk"] },
  // dockerode depends on ssh2. Naming it here caches its metadata, so that the ssh extra is then complete too.
  docker: { feature: "the Docker backend", packages: ["dockerode", "ssh2"] },
  "edge-tts": { feature: "the Edge voice", packages: ["node-edge-tts"] },
  email: { feature: "sending email", packages: ["nodemailer"] },
  extract: { feature: "reading web pages and PDFs", packages: ["@mixmark-io/domino", "turndown", "unpdf"] },
  "image-gen": { feature: "generating images", packages: ["@fal-ai/client"] },
  "mcp-client": { feature: "using MCP servers", packages: ["@modelcontextprotocol/client"] },
  "mcp-server": { feature: "serving MCP", packages: ["@modelcontextprotocol/server"] },
  menus: { feature: "the set-up menus", packages: ["@clack/prompts"] },
  modal: { feature: "the Modal backend", packages: ["modal"] },
  // The ai-sdk and parquet extras under one name.
  models: { feature: "batches and modelTools()", packages: ["ai", "hyparquet-writer"] },
  npm: { feature: "installing npm packages", packages: ["esbuild", "ini", "modern-tar", "semver"] },
  parquet: { feature: "writing Parquet", packages: ["hyparquet-writer"] },
  "playwright-mcp": {
    feature: "the playwright-mcp browser",
    packages: ["@modelcontextprotocol/client", "@playwright/mcp"],
  },
  queue: { feature: "the Redis queue", packages: ["bullmq", "ioredis"] },
  server: { feature: "the HTTP server", packages: ["@hono/zod-openapi", "prom-client"] },
  ssh: { feature: "the SSH backend", packages: ["ssh2"] },
  tracing: {
    feature: "tracing",
    packages: [
      "@opentelemetry/api",
      "@opentelemetry/core",
      "@opentelemetry/exporter-trace-otlp-http",
      "@opentelemetry/exporter-trace-otlp-proto",
      "@opentelemetry/resources",
      "@opentelemetry/sdk-trace-base",
    ],
  },
} as const satisfies Record<string, PackageGroup>;

export type Extra = keyof typeof EXTRAS;

export const EXTRA_NAMES = Object.keys(EXTRAS) as Extra[];
