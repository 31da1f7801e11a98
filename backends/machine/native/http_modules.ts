import talariaHttp from "../../../runtime/sandbox/guest/python/library/talaria_http/__init__.py" with { type: "text" };
import aiohttpTransport from "../../../runtime/sandbox/guest/python/library/talaria_http/aiohttp_transport.py" with {
  type: "text",
};
import exchange from "../../../runtime/sandbox/guest/python/library/talaria_http/exchange.py" with { type: "text" };
import httpxTransports from "../../../runtime/sandbox/guest/python/library/talaria_http/httpx_transports.py" with {
  type: "text",
};
import messages from "../../../runtime/sandbox/guest/python/library/talaria_http/messages.py" with { type: "text" };
import sockets from "../../../runtime/sandbox/guest/python/library/talaria_http/sockets.py" with { type: "text" };
import httpClients from "../../../runtime/sandbox/guest/python/talaria/http_clients.py" with { type: "text" };

/** What sends a native script's HTTP clients through `http_request`, once `http_clients.install()` is called. */
export const HTTP_MODULES = {
  "talaria.http_clients": httpClients,
  "talaria_http": talariaHttp,
  "talaria_http.aiohttp_transport": aiohttpTransport,
  "talaria_http.exchange": exchange,
  "talaria_http.httpx_transports": httpxTransports,
  "talaria_http.messages": messages,
  "talaria_http.sockets": sockets,
};
