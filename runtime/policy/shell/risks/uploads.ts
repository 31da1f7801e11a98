import { Options } from "../options.ts";
import { transferOf } from "../program_args.ts";
import type { SimpleCommand } from "../step.ts";
import { WRAPPERS } from "../walk/wrappers.ts";
import { RSYNC_SYNTAX, SCP_SYNTAX } from "../written_files.ts";
import type { Check, Checks, Risk } from "./risk.ts";

export const SENDS: Risk = { does: "sends data to another host" };
const CONNECTS: Risk = { does: "opens a connection to another host" };

const LOOPBACK = /^(localhost|[\w-]+\.localhost|127(\.\d{1,3}){1,3}|0\.0\.0\.0|\[::1?\])(:(\d*|\$\{\w+\}))?$/i;
const REMOTE_PATH = /^(\w+:\/\/|[^/:]+:)/;
const BUCKET = /^(s3|gs|az|https?):\/\//;

/** A substitution that puts a file, or the environment, into a request. */
const EMBEDS_DATA = /(\$\(|`)\s?(<|(cat|base64|xxd|od|head|tail|env|printenv|tar|gzip)\b)/;

export const UPLOADS: Checks = {
  "curl wget wget2 http https xh": (command) => {
    const { addresses = [], sends = false, headers = [] } = transferOf(command) ?? {};
    const isLocal = addresses.length > 0 && addresses.every(isLocalAddress);
    const embedsData = headers.some((header) => header.startsWith("@")) || embedsLocalData(command);
    return [(sends || embedsData) && !isLocal && SENDS];
  },

  "scp": ({ args }) => [copiesOut(new Options(args, SCP_SYNTAX)) && SENDS],
  "rsync": ({ args }) => [copiesOut(new Options(args, RSYNC_SYNTAX)) && SENDS],

  "ssh autossh mosh sftp ssh-copy-id rsh ftp lftp tftp ncftpput telnet": ({ args }) => {
    const options = new Options(args, { valued: `${WRAPPERS.get("ssh")?.valued} -P` });
    const hosts = [...options.operands.slice(0, 1), ...options.values("-J -L -R -W")];
    const isRerouted = options.values("-o").some((option) => /^(hostname|proxy)/i.test(option));
    return [!options.has("-G") && (isRerouted || !hosts.every(isLocalAddress)) && CONNECTS];
  },

  "nc ncat netcat": ({ args }) => {
    const options = new Options(args, { valued: "-p -w -s -i -q -x -X -e -c --exec --sh-exec" });
    if (options.has("-e -c --exec --sh-exec")) return [{ does: "hands a program to whoever is connected" }];

    const [host = ""] = options.operands;
    if (isLocalAddress(host) || options.has("-z -h -U")) return [];
    return [options.has("-l --listen") ? { does: "lets other hosts connect" } : CONNECTS];
  },

  "socat": ({ args }) => {
    const hosts = args.flatMap((arg) => /^(?:tcp|udp|ssl|openssl|socks|proxy)[\w-]*:([^,]*)/i.exec(arg)?.[1] ?? []);
    return [!hosts.every(isLocalAddress) && CONNECTS];
  },

  "openssl": ({ args, stdin, readsFile }) => [
    args[0] === "s_client" && (readsFile || Boolean(stdin?.trim())) && !args.some(isLocalAddress) && SENDS,
  ],
  "dig nslookup host ping": (command) => [embedsLocalData(command) && SENDS],
  "mail mailx sendmail mutt msmtp swaks": () => [{ does: "sends mail" }],
  "ngrok cloudflared croc wormhole": () => [CONNECTS],

  "aws gsutil gcloud azcopy s3cmd": ({ args }) => {
    const copies = args.some((arg) => /^(cp|mv|sync|rsync|put|copy)$/.test(arg));
    const destination = args.findLast((arg, index) => !arg.startsWith("-") && isLocation(arg, args[index - 1]));
    return [((copies && BUCKET.test(destination ?? "")) || args.includes("put-object")) && SENDS];
  },
  "rclone": ({ args }) => {
    const options = new Options(args);
    return [/^(copy|sync|move|rcat|bisync)/.test(options.operands[0] ?? "") && copiesOut(options) && SENDS];
  },

  "npm pnpm yarn bun deno cargo poetry uv flit hatch": publishesWith(/^(un)?publish\b/),
  "twine": publishesWith(/^upload\b/),
  "docker podman gem helm": publishesWith(/^(image |compose )?push\b/),
  "gh": publishesWith(/^(gist create|release (upload|create))\b/),
};

/** Whether a URL, a host or `user@host:path` names this machine. */
export function isLocalAddress(address: string): boolean {
  const [authority = ""] = address.replace(/^[a-z][a-z\d+]*:\/\//i, "").split(/[/?#\\]/, 1);
  return address === "::1" || LOOPBACK.test(authority.slice(authority.lastIndexOf("@") + 1));
}

function copiesOut({ operands }: Options): boolean {
  const destination = operands.length > 1 ? operands.at(-1) ?? "" : "";
  const host = destination.includes("://") ? destination : destination.replace(/:(?![^[]*\]).*/s, "");
  return REMOTE_PATH.test(destination) && !isLocalAddress(host);
}

/** The value of an option, as in `--acl private`, is no source or destination. */
function isLocation(arg: string, previous = ""): boolean {
  return BUCKET.test(arg) || !previous.startsWith("--");
}

function embedsLocalData({ words }: SimpleCommand): boolean {
  return words.some((word) => word.computed && EMBEDS_DATA.test(word.text));
}

function publishesWith(subcommand: RegExp): Check {
  return ({ args }) => {
    const publishes = subcommand.test(new Options(args).operands.slice(0, 2).join(" ")) && !args.includes("--dry-run");
    return [publishes && { does: "publishes to another host" }];
  };
}
