import type { Store } from "../../runtime/journal/store/store.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { Board } from "./board.ts";
import { Caller } from "./caller.ts";
import { comment, create, link, unblock } from "./planning.ts";
import { list, show } from "./reading.ts";
import { expireClaims } from "./runs.ts";
import type { Action, Input, Output } from "./schemas.ts";
import { block, claim, complete, heartbeat } from "./working.ts";

const ACTIONS: { [Name in Action]: (board: Board, args: Input<Name>, caller: Caller) => Output<Name> } = {
  show,
  list,
  create,
  claim,
  heartbeat,
  complete,
  block,
  unblock,
  comment,
  link,
};

/** The others are about one task, which the caller may hold on another board than the default. */
const BOARD_WIDE: Action[] = ["list", "create", "claim", "link"];

interface Context {
  store: Store;
  scope: Scope;
  env: Environment;
}

/** Each call is one transaction that holds the store's write lock, which is what makes a claim atomic. */
export function perform<Name extends Action>(action: Name, args: Input<Name>, context: Context): Output<Name> {
  const { store, scope, env } = context;

  return store.transaction(() => {
    expireClaims(store);

    const caller = new Caller(store, scope, env);
    const { board, task_id }: { board?: string; task_id?: string } = args;
    const ownBoard = BOARD_WIDE.includes(action) ? undefined : caller.boardOf(task_id);
    const name = board ?? ownBoard ?? (env.HERMES_KANBAN_BOARD?.trim().toLowerCase() || "default");

    return ACTIONS[action](new Board(store, scope.principal.owner, name), args, caller);
  });
}
