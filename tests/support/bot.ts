import { join } from "node:path";
import { createRuntime } from "../../mod.ts";
import { lastResults, modelServer } from "./model_server.ts";
import { scratchFolder, SHARED_CACHE } from "./runtime.ts";
import { TOKEN } from "./server.ts";
import { dotenv } from "./stand_in.ts";
import { telegramWithUsers } from "./telegram_users.ts";

/** A model script that reads a message as a JSON list of calls, makes them, and answers with their results. */
export function toolCallingModel(request) {
  const { role, content } = request.messages.at(-1);
  if (role === "tool") return `Results: ${JSON.stringify(lastResults(request))}`;
  return content.startsWith("[") ? { calls: JSON.parse(content) } : `Heard ${content} in ${request.turn} turns`;
}

export const asking = (...calls) => JSON.stringify(calls);
export const script = (code) => ["execute_code", { language: "javascript", code }];
export const resultsIn = ({ text }) => JSON.parse(text.replace("Results: ", ""));

/** A bot, a model and a home, with a server that can be stopped and started. */
export async function testBot(config = {}, { model = toolCallingModel, toolsets, files } = {}) {
  const stack = new AsyncDisposableStack();
  const telegram = stack.use(telegramWithUsers());
  const models = stack.use(modelServer(model));
  const home =
    stack.use(await scratchFolder(dotenv({ ...telegram.env, TALARIA_TOKEN: TOKEN, MY_KEY: "hunter22" }))).path;
  const workspace = stack.use(await scratchFolder(files)).path;

  const self = {
    telegram,
    models,
    home,
    warnings: [],
    read: (name) => Deno.readTextFile(join(workspace, name)).catch(() => undefined),

    async start(changes) {
      const settings = { model: models.config, sandbox: { cache_dir: SHARED_CACHE }, ...config, ...changes };
      const onNotice = ({ level, message }) => level === "warning" && self.warnings.push(message);
      self.runtime = stack.use(await createRuntime({ home, workspace, toolsets, config: settings, onNotice }));
      self.server = await self.runtime.serve({ port: 0 });
    },
    async pair(id, options) {
      const user = telegram.user(id);
      user.write(`/pair ${self.runtime.pairings.newCode(options)}`);
      await user.sees(/You are paired/);
      return user;
    },
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };

  await self.start();
  return self;
}
