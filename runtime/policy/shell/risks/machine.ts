import { nameSet } from "../names.ts";
import { Options } from "../options.ts";
import { PROCESSES } from "../step.ts";
import type { Check, Checks, Risk } from "./risk.ts";

const STOPS_MACHINE: Risk = { does: "stops or restarts the machine", needs: "all" };
const STOPS_SERVICE: Risk = { does: "stops or restarts a service", category: "stop-service", needs: "all" };
const STOPS_CONTAINER: Risk = { does: "stops or restarts containers", category: "stop-container", needs: "all" };
const KILLS_BY_NAME: Risk = { does: "signals every process that matches", category: "kill-by-name" };
const DESTROYS: Risk = { does: "deletes containers, volumes or cloud resources", needs: "all" };
const CHANGES_NETWORK: Risk = { does: "changes the network or its firewall", needs: "all" };
const CHANGES_SYSTEM: Risk = { does: "changes the running system", needs: "all" };

const STOP = "stop restart try-restart force-reload reload-or-restart condrestart disable mask kill";
const POWER = "reboot soft-reboot poweroff halt kexec suspend hibernate hybrid-sleep rescue emergency isolate";
const CONTAINER_OPTIONS = "-f --file -p --project-name --profile --env-file -H --host -c --context -n --namespace";

export const MACHINE: Checks = {
  "shutdown reboot halt poweroff kexec telinit": () => [STOPS_MACHINE],
  "init": withWord("0 1 6 s S", STOPS_MACHINE),
  "systemctl loginctl": (command, location) => [
    ...withWord(POWER, STOPS_MACHINE)(command, location),
    ...withWord(`${STOP} terminate-user terminate-session`, STOPS_SERVICE)(command, location),
  ],
  "service rc-service invoke-rc.d initctl sv supervisorctl pm2 pg_ctl pg_ctlcluster apachectl apache2ctl nginx":
    withWord(`${STOP} down quit shutdown delete`, STOPS_SERVICE),
  "launchctl": withWord("stop unload bootout remove disable kill reboot", STOPS_SERVICE),
  "brew": ({ args: [group, verb = ""] }) => [
    group === "services" && /^(stop|restart|kill)$/.test(verb) && STOPS_SERVICE,
  ],
  "*": ({ words: [program, verb] }) => [
    /^\/etc\/(init|rc)\.d\//.test(program?.value ?? "") && /^(stop|restart)$/.test(verb?.value ?? "") && STOPS_SERVICE,
  ],

  "kill": ({ args }) => {
    // The first argument is the signal if it starts with a dash; after it, -1 means every process.
    const targets = args.slice(/^-[sn]$/.test(args[0] ?? "") ? 2 : Number(args[0]?.startsWith("-") ?? false));
    const isProbe = /^-[0lL]$/.test(args[0] ?? "");
    return [
      !isProbe && targets.some((id) => /^(-?1|\$\{PPID\})$/.test(id)) && { does: "signals the system, or Talaria" },
      !isProbe && targets.some((id) => id.includes(PROCESSES)) && KILLS_BY_NAME,
    ];
  },
  "pkill killall killall5": ({ args }) => [
    !/^(-0|-l|--help)$/.test(args[0] ?? "") && KILLS_BY_NAME,
  ],

  "docker podman nerdctl docker-compose": ({ args }) => {
    const options = new Options(args, { valued: CONTAINER_OPTIONS, ordered: true });
    const [first = "", ...rest] = options.operands;
    const isGroup = /^(compose|container|volume|system|image|network|builder|stack|service)$/.test(first);
    const verb = isGroup ? new Options(rest, { valued: CONTAINER_OPTIONS }).operands[0] ?? "" : first;
    const isForced = args.some((arg) => /^(-[a-z]{0,3}[fv][a-z]{0,3}|--force|--volumes)$/.test(arg));

    return [
      /^(stop|kill|restart|down)$/.test(verb) && STOPS_CONTAINER,
      (verb === "prune" || (/^(rm|remove)$/.test(verb) && (isForced || first === "volume"))) && DESTROYS,
      verb === "down" && args.some((arg) => arg === "-v" || arg === "--volumes") && DESTROYS,
      args.some((arg) => /^(--privileged|(--volume=)?\/:.*)$/.test(arg)) &&
      { does: "gives a container the whole machine", needs: "all" },
    ];
  },
  "kubectl oc": withWord("delete drain", DESTROYS),
  "helm": withWord("uninstall delete", DESTROYS),
  "terraform tofu pulumi vagrant cdk": withWord("destroy -destroy", DESTROYS),
  "aws gcloud gsutil az gh rclone": ({ args }) => {
    const verbs = new Options(args, { valued: "--label --title --body --search --query" }).operands.slice(0, 4);
    return [verbs.some((verb) => /^(rm|rb|purge|(delete|terminate)(-.*)?)$/.test(verb)) && DESTROYS];
  },

  "iptables ip6tables": ({ args }) => [!new Options(args).has("-L -S -C --list --list-rules") && CHANGES_NETWORK],
  "ufw nft": withWord("disable reset flush delete add allow deny enable", CHANGES_NETWORK),
  "ip ifconfig": withWord("down flush del delete", CHANGES_NETWORK),
  "ifdown": () => [CHANGES_NETWORK],
  "sysctl": ({ args }) => [args.some((arg) => arg.includes("=")) && CHANGES_SYSTEM],
  "insmod rmmod modprobe setenforce": () => [CHANGES_SYSTEM],
  "useradd userdel usermod adduser deluser groupdel gpasswd passwd chpasswd chsh visudo vipw": () => [
    { does: "changes accounts or their passwords", needs: "all" },
  ],
  "crontab": ({ args }) => [
    !new Options(args, { valued: "-u" }).has("-l") &&
    { does: "changes scheduled jobs", category: "startup-file", needs: "all" },
  ],
};

function withWord(list: string, risk: Risk): Check {
  const words = nameSet(list);
  return ({ args }) => [args.some((arg) => words.has(arg)) && risk];
}
