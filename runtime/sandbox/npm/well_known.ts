/** The npm packages that a script may import without naming them in `packages`. Each is pure JavaScript. */

/**
 * Each has the major version that a script gets unless it asks for another. That is an older one where the newest has
 * dropped an interface that models still write, or does not run in QuickJS.
 */
const LISTED = `
  ajv@8 ajv-formats@3 joi@18 validator@13 valibot@1 yup@1 zod@4
  deepmerge@4 es-toolkit@1 fast-deep-equal@3 immer@11 immutable@5 lodash@4 lodash-es@4 lru-cache@11 ramda@0.32
  underscore@1
  csv-parse@7 csv-stringify@6 d3-dsv@3 csv-parser@3 csv-writer@1 fast-csv@5 papaparse@5
  docx@9 exceljs@4 mammoth@1 pdf-lib@1 pptxgenjs@4 qrcode@1 xlsx@0.18
  @iarna/toml@3 dotenv@16 fast-xml-parser@5 gray-matter@4 ini@7 js-yaml@4 json5@2 jsonc-parser@3 smol-toml@1 toml@5
  xml2js@0.6 yaml@2 @xmldom/xmldom@0.9 xmlbuilder2@4 xpath@0.0
  fuse.js@7 jmespath@0.16 jsonata@2 jsonpath-plus@10 minisearch@7 fast-json-patch@3
  chrono-node@2 date-fns@4 date-fns-tz@3 dayjs@1 luxon@3 moment@2 moment-timezone@0.6 ms@2
  cheerio@1 entities@9 he@1 html-to-text@10 htmlparser2@12 markdown-it@14 marked@18 node-html-parser@9 parse5@8
  turndown@7 @mozilla/readability@0.6 linkedom@0.18 sanitize-html@2
  ejs@7 handlebars@4 mustache@4
  change-case@5 chalk@6 cli-table3@0.6 diff@9 fastest-levenshtein@1 iconv-lite@0.7 pluralize@8 pretty-bytes@7
  slugify@1 strip-ansi@7 commander@15 minimist@1 picocolors@1
  big.js@7 bignumber.js@11 d3-array@3 d3-format@3 d3-scale@4 decimal.js@10 mathjs@15 simple-statistics@7
  crypto-js@4 js-base64@3 mime-types@3 nanoid@6 semver@7 uuid@14 @faker-js/faker@10 bcryptjs@3
  fast-glob@3 glob@15 ignore@7 micromatch@4 minimatch@11 picomatch@4 fs-extra@11 globby@16
  @babel/parser@8 acorn@8 acorn-walk@8 typescript@5 magic-string@1 postcss@8 prettier@3 sql-formatter@15
  axios@1 node-fetch@3 qs@6
  p-limit@7 p-map@7 p-queue@9 p-retry@9
  fflate@0.8 jszip@3 pako@2 adm-zip@0.6
`.trim().split(/\s+/);

const RANGES = new Map(LISTED.map((entry) => [npmPackageName(entry), entry.slice(entry.lastIndexOf("@") + 1)]));

export const WELL_KNOWN_NPM_PACKAGES: readonly string[] = Array.from(RANGES.keys()).sort();

export function testedRange(name: string): string | undefined {
  return RANGES.get(name);
}

/** The name in an entry of `packages`, such as `@scope/name` in `@scope/name@^2`. */
export function npmPackageName(entry: string): string {
  const end = entry.indexOf("@", 1);
  return end === -1 ? entry : entry.slice(0, end);
}

/** Whether an entry of `packages` names a well-known package. An alias or a URL after the name makes it another. */
export function isWellKnownNpmPackage(entry: string): boolean {
  return RANGES.has(npmPackageName(entry)) && !/[:/]/.test(entry.replace(/^@[^/]+\//, ""));
}
