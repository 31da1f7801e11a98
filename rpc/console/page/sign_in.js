/** @import { Api } from "./api.js" */

import { messageOf } from "../../../runtime/lib/errors.ts";
import { ApiError } from "./api.js";
import { find } from "./elements.js";

/** Servers under different prefixes share one origin, and must not be sent each other's tokens. */
const KEY = `talaria-token:${location.pathname}`;

const REJECTED = "The server does not accept that token.";
const SENDABLE = /^[ -~]+$/;

/**
 * Resolves once `api` has a token that the server accepts: the one that this tab remembers, or one that is typed.
 * @param {Api} api
 */
export async function signIn(api) {
  const form = find("form", "sign-in");
  const field = find("input", "token");
  const problem = find("p", "sign-in-problem");

  const remembered = sessionStorage.getItem(KEY);
  let rejection = remembered ? await tryToken(api, remembered) : "";

  while (rejection !== null) {
    problem.textContent = rejection;
    form.hidden = false;
    field.focus();
    field.select();

    await submission(form);
    rejection = await tryToken(api, field.value.trim());
  }

  sessionStorage.setItem(KEY, api.token);
  form.reset();
  form.hidden = true;
}

export function signOut() {
  sessionStorage.removeItem(KEY);
  location.replace(location.pathname);
}

/** @param {HTMLFormElement} form */
function submission(form) {
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(event);
    };
  });
}

/**
 * Returns the reason that the token is rejected, or null if it is accepted.
 * @param {Api} api
 * @param {string} token
 */
async function tryToken(api, token) {
  if (!SENDABLE.test(token)) return REJECTED;
  api.token = token;

  try {
    await api.get("runs?limit=1");
    return null;
  } catch (error) {
    return error instanceof ApiError && error.status === 401 ? REJECTED : messageOf(error);
  }
}
