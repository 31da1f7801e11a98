import { nameTable } from "../names.ts";

/** How a program that runs another command takes it. Options are listed as for `Options`. */
export interface Wrapper {
  valued?: string;
  /** How many operands of its own come before the command. */
  operands?: number;
  /** Options whose value is shell code. */
  script?: string;
  /** Options whose value is the folder to run in. */
  folder?: string;
  /** Options with which the command starts in the other user's home directory. */
  login?: string;
  /** Options with which nothing is run. */
  inert?: string;
  /** It joins its operands and hands them to a shell. */
  joins?: boolean;
  /** Given no command, it starts a shell that reads its input. */
  readsInput?: boolean;
  /** The command runs in the calling shell, so that a `cd` lasts. */
  sameShell?: boolean;
  /** It has effects of its own, so allowing the wrapped command does not allow the wrapper. */
  hasOwnEffects?: boolean;
}

const CONTAINER: Wrapper = {
  valued: "-e --env --env-file -u --user -w --workdir -v --volume --mount -p --publish --name --network --net " +
    "--entrypoint --platform -m --memory --cpus --gpus -l --label -h --hostname --restart --add-host --cap-add " +
    "--cap-drop --device --shm-size --security-opt --tmpfs --ulimit --pull --link --volumes-from " +
    "--ipc --pid --dns --expose --group-add --runtime --log-driver --log-opt",
  operands: 1,
  hasOwnEffects: true,
};

const PROJECT_RUNNER: Wrapper = {
  valued: "-p --python --package --with --from --project --directory --extra --group --env-file -n --name --filter",
  hasOwnEffects: true,
};

/** A subcommand is joined to its program with a colon. */
export const WRAPPERS = nameTable<Wrapper>({
  "command": { inert: "-v -V", sameShell: true },
  "builtin noglob nocorrect": { sameShell: true },
  "exec": { valued: "-a" },
  "nohup setsid busybox toybox unbuffer chronic eatmydata rlwrap": {},
  "env": { valued: "-u --unset -P -a --argv0", script: "-S --split-string", folder: "-C --chdir" },
  "nice": { valued: "-n --adjustment" },
  "ionice": { valued: "-c --class -n --classdata", inert: "-p" },
  "chrt taskset": { operands: 1, inert: "-p" },
  "timeout": { valued: "-s --signal -k --kill-after", operands: 1 },
  "time": { valued: "-f --format -o --output" },
  "stdbuf": { valued: "-i --input -o --output -e --error" },
  "caffeinate": { valued: "-t -w" },
  "watch": { valued: "-n --interval", joins: true },
  "eval": { joins: true, sameShell: true },
  "flock": { valued: "-w --timeout -E", operands: 1, script: "-c --command", hasOwnEffects: true },
  "script": { operands: 1, script: "-c --command", hasOwnEffects: true },
  "strace ltrace": { valued: "-e -o -p -s -u -E -P", hasOwnEffects: true },
  "fakeroot valgrind proxychains proxychains4 torsocks dbus-run-session prlimit setpriv unshare": {
    hasOwnEffects: true,
  },
  "xvfb-run": { valued: "-s --server-args -n -e -f", hasOwnEffects: true },
  "nsenter": { valued: "-t --target", hasOwnEffects: true },
  "systemd-run": { valued: "-u --unit -p --property -E", hasOwnEffects: true },
  "sshpass": { valued: "-p -f -d", hasOwnEffects: true },
  "entr": { joins: true, hasOwnEffects: true },
  "at batch": { valued: "-f -q -t", operands: 9, readsInput: true, hasOwnEffects: true },
  "screen": { valued: "-S -c -t -p", inert: "-X -r -x -l", hasOwnEffects: true },
  "tmux:new tmux:new-session tmux:new-window tmux:split-window tmux:send-keys": {
    valued: "-s -n -c -t -x -y -e",
    joins: true,
    hasOwnEffects: true,
  },

  "sudo doas pkexec run0": {
    valued: "-u --user -g --group -h --host -p --prompt -C -r --role -t --type -T -U -R",
    folder: "-D --chdir",
    login: "-i --login",
    inert: "-l --list -e --edit",
    readsInput: true,
    hasOwnEffects: true,
  },
  "su runuser sg": {
    valued: "-s --shell -g -G",
    login: "-i -l --login",
    operands: 1,
    script: "-c --command",
    readsInput: true,
    hasOwnEffects: true,
  },
  "chroot gosu su-exec": { operands: 1, readsInput: true, hasOwnEffects: true },
  "ssh autossh": {
    valued: "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
    operands: 1,
    joins: true,
    readsInput: true,
    hasOwnEffects: true,
  },

  "docker:exec docker:run docker:compose:exec docker:compose:run docker:container:exec docker:container:run": CONTAINER,
  "docker-compose:exec docker-compose:run podman:exec podman:run": CONTAINER,
  "kubectl:exec": { valued: "-n --namespace -c --container --context", operands: 1, hasOwnEffects: true },
  "uv:run uvx poetry:run pipenv:run pdm:run conda:run bundle:exec bunx pnpm:exec pnpm:dlx yarn:exec": PROJECT_RUNNER,
  "npx npm:exec": { ...PROJECT_RUNNER, script: "-c --call" },
});
