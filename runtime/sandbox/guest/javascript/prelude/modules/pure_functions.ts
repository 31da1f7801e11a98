/** The functions of Node that V8 runs for a script. None has state or an effect, or reads more than its arguments. */
export const PURE_FUNCTIONS = {
  "assert": [
    "equal",
    "notEqual",
    "strictEqual",
    "notStrictEqual",
    "deepEqual",
    "notDeepEqual",
    "deepStrictEqual",
    "notDeepStrictEqual",
    "partialDeepStrictEqual",
    "match",
    "doesNotMatch",
  ],
  "crypto": ["getHashes", "pbkdf2Sync", "scryptSync", "timingSafeEqual"],
  "net": ["isIP", "isIPv4", "isIPv6"],
  "path/posix": ["basename", "dirname", "extname", "format", "isAbsolute", "join", "matchesGlob", "normalize", "parse"],
  "path/win32": ["basename", "dirname", "extname", "format", "isAbsolute", "join", "normalize", "parse"],
  "querystring": ["escape", "parse", "stringify", "unescape"],
  "url": ["domainToASCII", "domainToUnicode", "fileURLToPath", "format", "parse", "resolve"],
  "util": ["getSystemErrorName", "isDeepStrictEqual", "parseArgs", "parseEnv"],
} as const;

export type NodeModule = keyof typeof PURE_FUNCTIONS;
export type NodeFunction<Module extends NodeModule> = typeof PURE_FUNCTIONS[Module][number];

/** The functions of `zlib` whose `Sync` forms V8 runs. */
export const COMPRESSIONS = [
  "brotliCompress",
  "brotliDecompress",
  "deflate",
  "deflateRaw",
  "gunzip",
  "gzip",
  "inflate",
  "inflateRaw",
  "unzip",
  "zstdCompress",
  "zstdDecompress",
] as const;
