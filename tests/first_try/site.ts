/** A made-up shop with pages, a feed and a JSON API. It keeps no state. */

const CATEGORIES = ["tools", "garden", "kitchen"];
const PRODUCTS = Array.from({ length: 23 }, (_, i) => ({
  id: i + 1,
  name: `Product ${i + 1}`,
  category: CATEGORIES[i % 3],
  price: 5 + ((i * 37) % 91) * 0.75,
  stock: (i * 7) % 11,
}));
const POSTS = [
  ["Spring range", "Mon, 04 Mar 2024 09:00:00 GMT"],
  ["Café opening", "Fri, 12 Apr 2024 14:30:00 GMT"],
  ["Shipping changes", "Wed, 15 May 2024 08:15:00 GMT"],
];

function text(body: string, type: string, status = 200): Response {
  return new Response(body, { status, headers: { "content-type": `${type}; charset=utf-8` } });
}

function page(title: string, body: string, status = 200): Response {
  const head = `<head><meta charset="utf-8"><title>${title}</title></head>`;
  return text(`<!DOCTYPE html><html>${head}<body><h1>${title}</h1>${body}</body></html>`, "text/html", status);
}

function failure(status: number, error: string, headers: Record<string, string> = {}): Response {
  return Response.json({ error }, { status, headers });
}

function redirect(status: number, location: string, headers: Record<string, string> = {}): Response {
  return new Response(null, { status, headers: { location, ...headers } });
}

async function order(request: Request): Promise<Response> {
  if (request.headers.get("authorization") !== "Bearer demo-token") return failure(401, "missing token");
  const body = await request.json().catch(() => null);
  const product = PRODUCTS.find(({ id }) => id === body?.product_id);
  if (!product) return failure(422, "unknown product");
  if (!(body.quantity > 0 && body.quantity <= product.stock)) return failure(409, "not enough stock");
  return Response.json({ order: `order_${product.id}`, total: product.price * body.quantity }, { status: 201 });
}

export async function handle(request: Request): Promise<Response> {
  const { pathname, searchParams } = new URL(request.url);
  const number = Number(searchParams.get("page") ?? 1);
  const id = /^\/api\/products\/(\d+)$/.exec(pathname)?.[1];
  if (id) {
    const product = PRODUCTS[Number(id) - 1];
    return product ? Response.json(product) : failure(404, "no such product");
  }
  switch (`${request.method === "HEAD" ? "GET" : request.method} ${pathname}`) {
    case "GET /":
      return page(
        "Example shop",
        ["shop", "about", "old-shop", "careers"].map((name) => `<a href="/${name}">${name}</a>`).join(" "),
      );
    case "GET /about":
      return page(
        "About",
        `<a href="/">Home</a> <a href="mailto:help@example.com">Mail</a><table><tr><th>Zone</th><th>Days</th>` +
          `<th>Fee</th></tr><tr><td>Local</td><td>1</td><td>2.5</td></tr><tr><td>National</td><td>3</td>` +
          `<td>6</td></tr><tr><td>Abroad</td><td>8</td><td>18</td></tr></table>`,
      );
    case "GET /old-shop":
      return redirect(301, "/shop");
    case "GET /shop": {
      const cards = PRODUCTS.slice((number - 1) * 8, number * 8).map((p) =>
        `<div class="product${p.stock ? "" : " sold-out"}" data-id="${p.id}"><h2>${p.name}</h2>` +
        `<span class="price">€${p.price.toFixed(2)}</span></div>`
      );
      const next = number * 8 < PRODUCTS.length ? `<a rel="next" href="/shop?page=${number + 1}">Next</a>` : "";
      return page(`Shop, page ${number}`, cards.join("") + next);
    }
    case "GET /login":
      return page("Log in", `<form method="post" action="/login"><input type="hidden" name="csrf" value="c1"></form>`);
    case "POST /login": {
      const form = await request.formData();
      if (form.get("csrf") !== "c1" || form.get("password") !== "demo") return page("Refused", "", 403);
      return redirect(303, "/account", { "set-cookie": "session=demo; Path=/; HttpOnly" });
    }
    case "GET /account":
      return request.headers.get("cookie")?.includes("session=demo")
        ? page("Account", `<p id="points">340 points</p>`)
        : page("Not logged in", "", 401);
    case "GET /feed.xml": {
      const items = POSTS.map(([title, date], i) =>
        `<item><title>${title}</title><link>https://example.com/news/${i + 1}</link><pubDate>${date}</pubDate></item>`
      );
      return text(
        `<?xml version="1.0"?><rss version="2.0"><channel><title>Shop news</title>${items.join("")}</channel></rss>`,
        "application/rss+xml",
      );
    }
    case "GET /export.csv":
      return text(
        ["id,name,category,price,stock", ...PRODUCTS.map((p) => Object.values(p).join(","))].join("\n") + "\n",
        "text/csv",
      );
    case "GET /api/products": {
      const category = searchParams.get("category");
      const all = PRODUCTS.filter((p) => !category || p.category === category);
      const items = all.slice((number - 1) * 10, number * 10);
      return Response.json({ items, total: all.length, next_page: number * 10 < all.length ? number + 1 : null });
    }
    case "GET /api/report":
      return failure(503, "busy", { "retry-after": "0" });
    case "GET /api/report/cached":
      return Response.json({ orders: 412, stale: true });
    case "POST /api/orders":
      return await order(request);
    case "POST /api/upload": {
      const form = await request.formData();
      const file = form.get("file");
      if (!(file instanceof File)) return failure(400, "no file");
      const lines = (await file.text()).trimEnd().split("\n").length;
      return Response.json({ name: file.name, lines, note: form.get("note") });
    }
    default:
      return page("Not found", "", 404);
  }
}
