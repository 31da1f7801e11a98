/** The npm packages that a script may import without naming them in `packages`. Each is pure JavaScript. */

const BY_PURPOSE = {
  validation: "ajv ajv-formats joi validator valibot yup zod",
  collections: "deepmerge es-toolkit fast-deep-equal immer immutable lodash lodash-es lru-cache ramda underscore",
  tables: "csv-parse csv-stringify d3-dsv papaparse xlsx",
  formats: "@iarna/toml dotenv fast-xml-parser gray-matter ini js-yaml json5 jsonc-parser smol-toml toml xml2js yaml",
  queries: "fuse.js jmespath jsonata jsonpath-plus minisearch",
  dates: "chrono-node cron-parser date-fns date-fns-tz dayjs luxon moment moment-timezone ms",
  markup: "cheerio entities he html-to-text htmlparser2 markdown-it marked node-html-parser parse5 turndown",
  templates: "ejs handlebars mustache",
  text: "change-case chalk cli-table3 diff fastest-levenshtein iconv-lite pluralize pretty-bytes slugify strip-ansi",
  numbers: "big.js bignumber.js d3-array d3-format d3-scale decimal.js mathjs simple-statistics",
  identifiers: "crypto-js js-base64 mime-types nanoid semver uuid",
  paths: "fast-glob glob ignore micromatch minimatch picomatch",
  code: "@babel/parser acorn acorn-walk typescript",
  http: "axios node-fetch qs",
  concurrency: "p-limit p-map p-queue p-retry",
  archives: "fflate jszip pako",
};

export const WELL_KNOWN_NPM_PACKAGES: readonly string[] = Object.values(BY_PURPOSE).join(" ").split(" ").sort();

/** The name in an entry of `packages`, such as `@scope/name` in `@scope/name@^2`. */
export function npmPackageName(entry: string): string {
  const end = entry.indexOf("@", 1);
  return end === -1 ? entry : entry.slice(0, end);
}

/** Whether an entry of `packages` names a well-known package. An alias or a URL after the name makes it another. */
export function isWellKnownNpmPackage(entry: string): boolean {
  return WELL_KNOWN_NPM_PACKAGES.includes(npmPackageName(entry)) && !/[:/]/.test(entry.replace(/^@[^/]+\//, ""));
}
