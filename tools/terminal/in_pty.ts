import { quote, withoutComments } from "../../runtime/lib/shell.ts";
import insideSource from "./pty/inside.sh" with { type: "text" };
import outsideSource from "./pty/outside.sh" with { type: "text" };
import relaySource from "./pty/relay.py" with { type: "text" };

/**
 * Bash text that runs `script` in a new bash with a controlling terminal, and exits with its status. Its input is typed
 * there, and all that the terminal shows is its stdout, with "\r\n" for each newline. The folder, exported variables
 * and descriptors are passed on, but for 180 to 184. Whatever is on the terminal ends when `script` does, or when the
 * outer process group is killed. Where no terminal can be made, it says why on stderr and exits with 127.
 *
 * Other users can see `script`, so it must hold no secret.
 */
export function inPty(script: string): string {
  return [
    `export __talaria_script=${quote(script)}`,
    `export __talaria_inside=${quote(withoutComments(insideSource))}`,
    `__talaria_relay=${quote(relaySource)}`,
    withoutComments(outsideSource),
  ].join("\n");
}
