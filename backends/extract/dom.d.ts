/** The part of domino that is used here. Its own types need those of a browser, which would clash with Deno's. */

export interface Element {
  readonly nodeName: string;
  textContent: string;
  readonly parentNode: Element;
  readonly childNodes: ArrayLike<Element>;
  readonly children: ArrayLike<Element>;
  readonly firstElementChild: Element | null;
  readonly nextElementSibling: Element | null;
  getAttribute(name: string): string | null;
  setAttribute(name: string, value: string): void;
  querySelector(selector: string): Element | undefined;
  querySelectorAll(selector: string): ArrayLike<Element>;
  remove(): void;
}

export function createDocument(html: string, evenIfEmpty: true): Element & { body: Element | null };
