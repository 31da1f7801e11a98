/**
 * A value that this tab keeps across reloads. Servers under different prefixes share one origin, and must not get each
 * other's values, so the key has the page's path.
 */
class Stored {
  #key;

  /** @param {string} name */
  constructor(name) {
    this.#key = `talaria-${name}:${location.pathname}`;
  }

  read() {
    return sessionStorage.getItem(this.#key);
  }

  /**
   * Returns false if the browser has no room for it. Nothing is kept then.
   * @param {string} value
   */
  write(value) {
    try {
      sessionStorage.setItem(this.#key, value);
      return true;
    } catch {
      this.remove();
      return false;
    }
  }

  remove() {
    sessionStorage.removeItem(this.#key);
  }
}

export const storedToken = new Stored("token");
export const storedDraft = new Stored("draft");
