/** @import { WorkspaceFile } from "./api_types.d.ts" */
/** @import { Api } from "./api.js" */

import { messageOf } from "../../../runtime/lib/errors.ts";
import { visible } from "../../../runtime/lib/text.ts";
import { ApiError } from "./api.js";
import { element, find, onPress, save } from "./elements.js";
import { count, size } from "./format.js";

const MAX_ROWS = 1000;

/** The files that are now in a run's own workspace, each of which can be downloaded. */
export class WorkspaceFiles {
  #api;
  #loading = new AbortController();

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
  }

  clear() {
    this.#loading.abort();
    find("section", "workspace").hidden = true;
  }

  /** @param {string | undefined} id */
  async show(id) {
    if (id === undefined) return this.clear();

    this.#loading.abort();
    const { signal } = this.#loading = new AbortController();
    const rows = await this.#rows(`workspaces/${encodeURIComponent(id)}/files`, signal).catch((error) => {
      const isGone = error instanceof ApiError && error.status === 404;
      return [element("li", "note", isGone ? "The workspace has expired, or was deleted." : messageOf(error))];
    });
    if (signal.aborted) return;

    find("span", "workspace-id").textContent = id;
    find("ul", "workspace-list").replaceChildren(...rows);
    find("section", "workspace").hidden = false;
  }

  /**
   * @param {string} base
   * @param {AbortSignal} signal
   */
  async #rows(base, signal) {
    /** @type {{ files: WorkspaceFile[], truncated: boolean }} */
    const { files, truncated } = await this.#api.get(base, signal);
    const rows = files.slice(0, MAX_ROWS).map((file) => this.#row(base, file));

    if (files.length === 0) return [element("li", "note", "The workspace has no files.")];
    if (!truncated && files.length === rows.length) return rows;
    return [...rows, element("li", "note", `Only the first ${count(rows.length)} files are listed.`)];
  }

  /**
   * @param {string} base
   * @param {WorkspaceFile} file
   */
  #row(base, { path, size: bytes }) {
    const names = path.split("/");
    const button = element("button", "quiet", "Download");

    button.ariaLabel = `Download ${visible(path)}`;
    onPress(button, async () => {
      save(await this.#api.download([base, ...names.map(encodeURIComponent)].join("/")), names.at(-1) ?? path);
    });
    return element("li", "", element("code", "fill", visible(path)), element("span", "note", size(bytes)), button);
  }
}
