const ROLE_TOKENS = { system: 1, user: 2, assistant: 3, tool: 4 };
const END_OF_TURN = 9;

/** A chat template of three tokens a turn: the role, the length of the text, and an end mark. */
export function tokenize({ messages, add_generation_prompt }) {
  const turns = messages.flatMap(({ role, content }) => {
    return [ROLE_TOKENS[role], ["system", "tool"].includes(role) ? 0 : 100 + content.length, END_OF_TURN];
  });
  return add_generation_prompt ? [...turns, ROLE_TOKENS.assistant] : turns;
}

/**
 * The environment's side of atroposlib 0.4.0's API, and vLLM's `/tokenize`, on loopback. `state.intercept` may answer
 * a request in their place.
 */
export function atroposServer() {
  const state = { started: true, max_token_len: 2048, envs: [], groups: [], keys: new Set(), intercept() {} };
  const isTable = (rows) => Array.isArray(rows) && rows.every((row) => row.every(Number.isInteger));
  const invalid = () => Response.json({ detail: [{ type: "missing", msg: "Field required" }] }, { status: 422 });

  const routes = {
    "GET /info": () => ({ batch_size: 4, max_token_len: state.max_token_len }),
    "POST /tokenize": (body) => ({ tokens: tokenize(body) }),
    "POST /register-env"(body) {
      if (!["max_token_length", "desired_name", "weight", "group_size"].every((key) => key in body)) return invalid();
      if (!state.started) return { status: "wait for trainer to start" };
      return { status: "success", env_id: state.envs.push({ ...body, connected: true }) - 1 };
    },
    "POST /disconnect-env"({ env_id }) {
      state.envs[env_id].connected = false;
      return { status: "success" };
    },
    "POST /scored_data"(body) {
      if (!isTable(body.tokens) || !isTable(body.masks) || !body.scores?.every(Number.isFinite)) return invalid();
      state.groups.push(body);
      return { status: body.tokens.length === state.envs[body.env_id].group_size ? "received" : "buffered" };
    },
  };

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname } = new URL(request.url);
    const body = request.method === "POST" ? await request.json() : undefined;
    state.keys.add(`${pathname} ${request.headers.get("authorization")}`);

    const answer = state.intercept(pathname, body) ?? routes[`${request.method} ${pathname}`](body);
    return answer instanceof Response ? answer : Response.json(answer);
  });

  const base_url = `http://127.0.0.1:${server.addr.port}`;
  return {
    state,
    /** The `rl` section of a config that uses this server. */
    config: { trainer: { base_url, api_key: "key-of-the-trainer" }, tokenizer: { base_url } },
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}
