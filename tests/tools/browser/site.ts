import { mockServer } from "../../support/stand_in.ts";

const PIXEL = Uint8Array.fromBase64("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7");

const html = (title, body, init = {}) =>
  new Response(`<!doctype html><meta charset="utf-8"><title>${title}</title><link rel="icon" href="data:,">${body}`, {
    ...init,
    headers: { "content-type": "text/html", ...init.headers },
  });
const script = (code) => new Response(code, { headers: { "content-type": "text/javascript" } });

const FORM = `<form action="/echo" method="post">
  <label>Name <input name="name" value="old"></label>
  <table><tr><td><input name="secret" type="password" aria-label="Secret"></td><td>x</td></tr></table>
  <label><input name="agree" type="checkbox"> Agree</label>
  <select name="size" aria-label="Size"><option value="s">Small<option value="l">Large</select>
  <select name="extras" aria-label="Extras" multiple><option>Ham<option>Egg<option>Kale</select>
  <button>Send</button> <button disabled>Locked</button>
</form>`;

const DIALOGS = `<button onclick="alert('Saved'); document.title = 'alerted'">Alert</button>
  <button onclick="document.title = 'confirm ' + confirm('Sure?')">Confirm</button>
  <button onclick="document.title = 'prompt ' + prompt('Name?', 'nobody')">Prompt</button>
  <input type="file" aria-label="Upload">
  <script>onbeforeunload = (event) => event.preventDefault()</script>`;

const ARTICLE = `<nav><a href="/">Site menu</a></nav><article><h1>Tides</h1>
  <p>${"The moon pulls at the sea, and the sea follows it round. ".repeat(8)}<a href="/more">More</a></p>
  <p id="late"></p><img src="/pixel.gif" alt="A dot"><img src="data:image/gif;base64,${PIXEL.toBase64()}"></article>
  <script>late.textContent = "Written by a script."</script>`;

/** The pages of the suite. `/page?body=…` is any other. */
export function site() {
  return mockServer(({ path, query, text, headers, request }) => {
    switch (path) {
      case "/":
        return html("Home", `<h1>Welcome</h1><p>Some text.</p><a href="/form">Form</a>`);
      case "/page":
        return html(query.title ?? "Page", query.body ?? "");
      case "/form":
        return html("Form", FORM);
      case "/echo":
        return html("Sent", `<p>${text.replaceAll("&", " ")}</p>`);
      case "/dialogs":
        return html("Dialogs", DIALOGS);
      case "/article":
        return html("Tides", ARTICLE);
      case "/long":
        return html("Long", `<p>${"Words and more words. ".repeat(12)}</p>`.repeat(150) + "<button>Last</button>");
      case "/login":
        return html("In", "", { headers: { "set-cookie": `who=${query.as}; HttpOnly` } });
      case "/whoami":
        return html(headers.cookie ?? "nobody", "");
      case "/redirect":
        return new Response(null, { status: 302, headers: { location: query.to } });
      case "/script.js":
        return script(query.code);
      case "/pixel.gif":
        return new Response(PIXEL, { headers: { "content-type": "image/gif" } });
      case "/file":
        return new Response("data", { headers: { "content-disposition": "attachment; filename=file.bin" } });
      case "/socket": {
        const { socket, response } = Deno.upgradeWebSocket(request);
        socket.onopen = () => socket.send("hello");
        return response;
      }
    }
  });
}

/** A port that no page may reach. It counts connections, which is stricter than counting requests. */
export function forbiddenServer() {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const host = `127.0.0.1:${listener.addr.port}`;
  const self = { host, url: `http://${host}`, connections: 0, requests: [], [Symbol.dispose]: () => listener.close() };

  (async () => {
    for await (using connection of listener) {
      self.connections++;

      const bytes = new Uint8Array(200);
      const timer = setTimeout(() => connection.closeWrite().catch(() => {}), 1000);
      const count = await connection.read(bytes).catch(() => 0);
      clearTimeout(timer);
      if (count) self.requests.push(new TextDecoder().decode(bytes).split("\r\n")[0]);
    }
  })().catch(() => {});
  return self;
}
