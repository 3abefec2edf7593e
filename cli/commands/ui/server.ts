import { endpointListener, listenOnLoopback, type LoopbackServer } from "../../local/loopback-server.ts";
import { terminalLog } from "../../local/terminal-log.ts";
import { readPages } from "./pages.ts";
import { relayEndpoints } from "./relay.ts";

/** The page runs only its own script and talks only to this server, whatever text a cluster has put into a run. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

const HEADERS = new Map([
  ["content-security-policy", POLICY],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "no-referrer"],
  ["x-content-type-options", "nosniff"],
  ["cache-control", "no-store"],
]);

/** Serves the built pages in `folder`, and relays their reads to the API at `url`. */
export async function serveDashboard(port: number, url: string, folder: string): Promise<LoopbackServer> {
  const relay = endpointListener(relayEndpoints(url), terminalLog());
  const pageAt = await readPages(folder);
  return listenOnLoopback(port, (request, response) => {
    response.setHeaders(HEADERS);
    const [path = ""] = (request.url ?? "").split("?");
    const isRead = request.method === "GET" || request.method === "HEAD";
    if (!isRead || path.startsWith("/v1/")) {
      relay(request, response);
      return;
    }
    const { type, bytes } = pageAt(path);
    response.writeHead(200, { "content-type": type }).end(bytes);
  });
}
