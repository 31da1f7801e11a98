import { fileName, nameSet } from "./names.ts";
import { Options } from "./options.ts";
import { FOUND, type SimpleCommand } from "./step.ts";

export interface FindSearch {
  roots: string[];
  /** One path for each root that stands for what is found there. It ends in `/*` if no test narrows the search. */
  matches: string[];
  deletes: boolean;
  /** The commands of `-exec` and similar actions, as ranges of the arguments. */
  commands: { start: number; end: number }[];
}

const RUNS = nameSet("-exec -execdir -ok -okdir");
const LEADING_OPTION = /^(-[HLPEXdsxf]+|-O\d|--)$/;
const NARROWS = /^-(i?(name|path|wholename|regex|lname)|[acm](time|min)|[ac]?newer\w*|size|empty|perm|inum|samefile)$/;
const ALSO_NARROWS = /^-((no)?(user|group)|[ug]id|links|xtype|used)$/;

export function findSearch(args: readonly string[]): FindSearch {
  const first = indexFrom(args, 0, (arg) => !LEADING_OPTION.test(arg));
  const expression = indexFrom(args, first, (arg) => /^(-|[(!]$)/.test(arg));
  const roots = expression > first ? args.slice(first, expression) : ["."];

  const commands: FindSearch["commands"] = [];
  let deletes = false;
  for (let index = expression; index < args.length; index++) {
    if (args[index] === "-delete") deletes = true;
    if (!RUNS.has(args[index] ?? "")) continue;

    const start = index + 1;
    index = indexFrom(args, start, (arg, at) => arg === ";" || (arg === "+" && args[at - 1] === "{}"));
    commands.push({ start, end: index });
  }

  const firstAction = indexFrom(args, expression, (arg) => arg === "-delete" || RUNS.has(arg));
  const below = matchedBelowRoot(args.slice(expression, firstAction));
  return { roots, matches: roots.map((root) => `${root}/${below}`), deletes, commands };
}

function matchedBelowRoot(tests: string[]): string {
  const narrowing = tests.findIndex((test, index) => {
    const isNegated = tests[index - 1] === "!" || tests[index - 1] === "-not";
    return (NARROWS.test(test) || ALSO_NARROWS.test(test)) && !isNegated && tests[index + 1] !== "*";
  });
  if (narrowing < 0) return "*";

  const name = tests[narrowing]?.endsWith("name") ? tests[narrowing + 1] ?? "" : "";
  return `${FOUND}/${/^\.?\w[\w.-]*$/.test(name) ? name : FOUND}`;
}

function indexFrom(args: readonly string[], start: number, test: (arg: string, index: number) => boolean): number {
  let index = start;
  while (index < args.length && !test(args[index] ?? "", index)) index++;
  return index;
}

export interface GitCall {
  subcommand: string;
  args: string[];
  /** The `key=value` pairs of `-c`. */
  settings: string[];
  /** The values of `-C` and `--work-tree`. */
  folders: string[];
}

const GLOBAL_OPTIONS = { valued: "-C -c --git-dir --work-tree --namespace --config-env", ordered: true };

/** Looks past the options that come before git's subcommand. */
export function gitCall(gitArgs: readonly string[]): GitCall {
  const options = new Options(gitArgs, GLOBAL_OPTIONS);
  const [subcommand = "", ...args] = options.operands;
  return { subcommand, args, settings: options.values("-c --config-env"), folders: options.values("-C --work-tree") };
}

/** tar's first argument is a bundle of flags even without a dash. */
export function tarOptions([mode = "", ...rest]: readonly string[]): Options {
  return new Options([mode.replace(/^(?!-)/, "-"), ...rest], { valued: "-f --file -C --directory" });
}

/** What a call of curl, wget or a similar program does. */
export interface Transfer {
  /** The URLs, and any proxy or other host that they are reached through. */
  addresses: string[];
  /** It sends a body, or uses a method that changes something, or has a config file that may say so. */
  sends: boolean;
  headers: string[];
  savesTo: string[];
}

const CURL_BODY = "-d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string " +
  "-T --upload-file";
const CURL_ROUTING = "-x --proxy --preproxy --socks4 --socks5 --socks5-hostname --resolve --connect-to -K --config";
const CURL_HEADER = "-H --header -A --user-agent -e --referer -b --cookie --url-query";
const CURL_OUTPUT = "-o --output -c --cookie-jar -D --dump-header --trace --trace-ascii --stderr";
const CURL = {
  valued: `${CURL_BODY} ${CURL_ROUTING} ${CURL_HEADER} ${CURL_OUTPUT} -X --request --url --output-dir -u --user ` +
    "-m --max-time --connect-timeout --retry --retry-delay --retry-max-time -w --write-out -r --range -C " +
    "--continue-at -E --cert --key --cacert --capath --limit-rate --max-redirs --max-filesize --proto --noproxy " +
    "--unix-socket --interface --oauth2-bearer --netrc-file -U --proxy-user -y -Y -z -Q --quote",
  plain: "--head --netrc --remote-name",
};

const WGET_BODY = "--post-data --post-file --body-data --body-file";
const WGET = {
  valued: `${WGET_BODY} --method --header -O --output-document -o --output-file -a -P --directory-prefix -U ` +
    "--user-agent -t --tries -T --timeout -w --wait -e -i -l -A -R --user --password",
};

const READING_METHOD = /^(GET|HEAD|OPTIONS)$/i;

export function transferOf({ name, args, stdin, readsFile }: SimpleCommand): Transfer | undefined {
  if (name === "curl") return curl(args);
  if (["wget", "wget2", "aria2c", "fetch"].includes(name)) return wget(args, name === "wget" ? "-O" : "-O -o");
  if (["http", "https", "xh"].includes(name)) return httpie(args, stdin !== undefined || readsFile);
  return undefined;
}

function curl(args: string[]): Transfer {
  const options = new Options(args, CURL);
  const urls = [...options.operands, ...options.values("--url")];
  const remoteNames = options.has("-O --remote-name --remote-name-all") ? urls.map(remoteName) : [];

  return {
    addresses: [...urls, ...options.values(CURL_ROUTING)],
    sends: options.has(`${CURL_BODY} -K --config`) || changes(options.values("-X --request")),
    headers: options.values(CURL_HEADER),
    savesTo: inFolder(options.values("--output-dir"), [...options.values(CURL_OUTPUT), ...remoteNames]),
  };
}

function wget(args: string[], output: string): Transfer {
  const options = new Options(args, WGET);
  const named = options.values(`${output} --output-document`);
  const remoteNames = inFolder(options.values("-P --directory-prefix"), options.operands.map(remoteName));

  return {
    addresses: options.operands,
    sends: options.has(`${WGET_BODY} --config`) || changes(options.values("--method")),
    headers: options.values("--header -U --user-agent"),
    savesTo: named.length > 0 ? named.filter((file) => file !== "-") : remoteNames,
  };
}

function httpie(args: string[], hasInput: boolean): Transfer {
  const options = new Options(args, { valued: "-o --output -a --auth --raw --session --timeout" });
  const methods = options.operands.slice(0, 1).filter((operand) => /^(get|head|post|put|patch|delete)$/i.test(operand));
  const [url = "", ...items] = options.operands.slice(methods.length);
  const hasBody = hasInput || options.has("--raw") ||
    items.some((item) => /^[^:=]*(:=|=(?!=)|@)/.test(item));

  return {
    addresses: [url.replace(/^:/, "localhost:")],
    sends: hasBody || changes(methods),
    headers: items,
    savesTo: options.values("-o --output"),
  };
}

function changes(methods: string[]): boolean {
  return methods.some((method) => !READING_METHOD.test(method));
}

function remoteName(url: string): string {
  return fileName(url.replace(/[?#].*/s, ""));
}

function inFolder([folder]: string[], files: string[]): string[] {
  return files.filter((file) => file !== "-").map((file) => folder === undefined ? file : `${folder}/${file}`);
}
