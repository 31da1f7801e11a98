import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { type Destination, WEBHOOK } from "./messenger.ts";
import { type Account, isSetUp, PLATFORMS } from "./platforms.ts";

/** Resolves `platform`, `platform:#name`, `platform:chat` or `platform:chat:thread`. It makes no request. */
export function resolveTarget(
  target: string,
  env: Environment,
): { platform: string; account: Account; to: Destination } {
  const [head = "", ...tail] = target.split(":");
  const platform = head.trim().toLowerCase();

  if (!Object.hasOwn(PLATFORMS, platform)) {
    const advice = `A target is platform or platform:chat, with one of: ${Object.keys(PLATFORMS).join(", ")}.`;
    throw new ToolError("invalid_arguments", `${JSON.stringify(head)} is not a platform. ${advice}`);
  }

  const { app, robot, home, address, forms } = PLATFORMS[platform]!;

  // `telegram:` probably means that an id went missing, so it does not default to the home channel.
  const named = tail.length > 0 ? tail.join(":").trim() : undefined;
  const homeChat = (isSetUp(app, env) && env[home]?.trim()) || undefined;
  const given = named ?? homeChat;

  if (robot && isSetUp(robot, env) && (given ?? WEBHOOK) === WEBHOOK) return { platform, account: robot, to: {} };

  const account = robot && given === WEBHOOK ? robot : app;
  if (!isSetUp(account, env)) {
    const orRobot = robot && named === undefined ? `, or ${robot.keys}` : "";
    const subject = named !== undefined && robot ? `${platform}:${named}` : platform;
    throw new ToolError("unavailable", `${subject} is not set up. Set ${account.keys.join(" and ")}${orRobot}.`);
  }
  if (given === undefined) {
    const advice = `Name a chat, as ${platform}:<chat>, or set ${home}.`;
    throw new ToolError("invalid_arguments", `${platform} has no home channel. ${advice}`);
  }

  const { chat, thread } = address.exec(given)?.groups ?? {};
  if (chat === undefined) {
    const subject = named === undefined ? home : JSON.stringify(named);
    throw new ToolError("invalid_arguments", `${subject} names no chat on ${platform}. Give ${forms}.`);
  }
  return { platform, account, to: { chat, thread } };
}

/** Normalizes a target, so that a rule matches however it was typed. A bare address becomes an `email:` target. */
export function normalTarget(given: string): string {
  const [head = "", ...tail] = given.split(":");
  if (tail.length > 0) return `${head.trim().toLowerCase()}:${tail.join(":").trim()}`;

  return /\S@\S/.test(head) ? `email:${head.trim()}` : head.trim().toLowerCase();
}
