import process from "node:process";
import { confirm, isCancel, multiselect, password, select, text } from "@clack/prompts";
import type { ToolsetInfo } from "../../mod.ts";
import type { LoadedConfig } from "../../runtime/config/load_config.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { Config } from "../../tools/config_schema.ts";
import { DEFAULT_PLATFORM } from "../../tools/presets.ts";
import { portalOf } from "../../tools/setup/model_settings.ts";
import { type ToolService, toolServices } from "../../tools/setup/tool_services.ts";

const ON_STDERR = { output: process.stderr };
const SAFE = { value: "safe", hint: "leaves out every tool that writes or executes" };

/** Asks for a platform, then for its toolsets. Returns `undefined` if the user cancels. */
export async function askForToolsets(
  lists: Readonly<Record<string, readonly string[]>>,
  toolsets: readonly ToolsetInfo[],
  initialPlatform: string = DEFAULT_PLATFORM,
): Promise<{ platform: string; toolsets: string[] } | undefined> {
  const platform = await select({
    ...ON_STDERR,
    message: "Which platform?",
    options: Object.keys(lists).map((value) => ({ value })),
    initialValue: initialPlatform,
  });
  if (isCancel(platform)) return undefined;

  const current = lists[platform] ?? [];
  const offered = [
    ...toolsets.map(({ name, tools }) => ({ value: name, hint: tools.join(", ") || undefined })),
    SAFE,
  ];

  // A list may also name single tools and presets. They are offered too, or saving would drop them.
  const others = current.filter((name) => !offered.some(({ value }) => value === name));

  const chosen = await multiselect({
    ...ON_STDERR,
    message: `Toolsets for ${platform}`,
    options: [...offered, ...others.map((value) => ({ value }))],
    initialValues: current,
    required: false,
  });
  return isCancel(chosen) ? undefined : { platform, toolsets: chosen };
}

export interface ServiceChoice {
  /** Keys of the service's section of the config, and their new values. */
  settings: Record<string, string | boolean>;
  /** For `.env`. */
  variables: Record<string, string>;
}

/** Lets the user set up any number of services, or none. Returns `undefined` if they cancel. */
export async function askForServices(
  loaded: LoadedConfig<Config>,
  home: string,
): Promise<Map<ToolService["section"], ServiceChoice> | undefined> {
  const { isLoggedIn } = portalOf(home, loaded);
  const services = toolServices(loaded.config);
  const choices = new Map<ToolService["section"], ServiceChoice>();

  const currentOf = ({ section, key, current }: ToolService) => `${choices.get(section)?.settings[key] ?? current}`;

  while (true) {
    const options = services.map((service) => ({ value: service, label: service.label, hint: currentOf(service) }));
    const service = await select<ToolService | "done">({
      ...ON_STDERR,
      message: "Choose a backend too?",
      options: [{ value: "done", label: "No, save and leave" }, ...options],
    });
    if (isCancel(service)) return undefined;
    if (service === "done") return choices;

    const wasThroughGateway = loaded.config[service.section].use_gateway ?? false;
    const isThroughGateway = isLoggedIn &&
      await confirm({ ...ON_STDERR, message: "Use the Tool Gateway?", initialValue: wasThroughGateway });
    if (isCancel(isThroughGateway)) return undefined;

    const choice = await askForOption({ ...service, current: currentOf(service) }, isThroughGateway, loaded.env);
    if (!choice) return undefined;

    if (isThroughGateway !== wasThroughGateway) choice.settings.use_gateway = isThroughGateway;
    choices.set(service.section, choice);
  }
}

async function askForOption(
  { label, key, current, throughGateway, options }: ToolService,
  isThroughGateway: boolean,
  env: Environment,
): Promise<ServiceChoice | undefined> {
  if (isThroughGateway && throughGateway) return { settings: { [key]: throughGateway }, variables: {} };

  const value = await select({
    ...ON_STDERR,
    message: `${label}: which ${key.split("_").at(-1)}?`,
    options,
    initialValue: current,
  });
  if (isCancel(value)) return undefined;

  const { address, variables = [] } = options.find((option) => option.value === value) ?? {};
  const choice: ServiceChoice = { settings: { [key]: value }, variables: {} };

  if (address) {
    const url = await askForUrl(address.key, ["http", "https", "ws", "wss"], address.current);
    if (isCancel(url)) return undefined;
    choice.settings[address.key] = url.trim();
  }

  const [name] = variables;
  if (!name || isThroughGateway || variables.some((name) => env[name])) return choice;

  const given = name.endsWith("_URL") ? await askForUrl(name, ["http", "https"]) : await password({
    ...ON_STDERR,
    message: `Your key, to be saved as ${name}`,
    validate: (key) => key?.trim() ? undefined : "It needs a key.",
  });
  return isCancel(given) ? undefined : { ...choice, variables: { [name]: given.trim() } };
}

function askForUrl(name: string, schemes: string[], initialValue?: string) {
  const starts = schemes.map((scheme) => `${scheme}://`);
  const isValid = (url: string) => URL.canParse(url) && starts.some((start) => url.startsWith(start));

  return text({
    ...ON_STDERR,
    message: `Its address, to be saved as ${name}`,
    initialValue,
    validate: (url = "") => isValid(url.trim()) ? undefined : `Give a URL that starts with ${starts.join(" or ")}.`,
  });
}
