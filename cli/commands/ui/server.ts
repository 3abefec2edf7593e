import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { CLUSTER_ROUTES, RECOMMENDATIONS_ROUTE, REPORT_ROUTE, ROUTES } from "../../../functions/api/index.ts";
import { messageOf } from "../../../shared/base/errors.ts";
import { isObject } from "../../../shared/base/json.ts";
import type { Route } from "../../../shared/engine/definition.ts";
import { NONE, runId } from "../../../shared/kinds/run.ts";
import { ApiError, type Endpoint, type WebRequest, type WebResponse } from "../../../shared/server/endpoints.ts";
import type { Transport } from "../../api-client.ts";
import { endpointListener, listenOnLoopback, type LoopbackServer } from "../../local/loopback-server.ts";
import { terminalLog } from "../../local/terminal-log.ts";
import { httpTransport } from "../../remote/transport.ts";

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

/** All that the browser can reach with the user's signature. A cluster's hook token is a GET too, and is not here. */
const READS = [ROUTES.list, ROUTES.listScope, ROUTES.get, CLUSTER_ROUTES.list, RECOMMENDATIONS_ROUTE, REPORT_ROUTE];

/** The API's read routes, answered by the API at `url`, and one route that says where that is. */
function relayEndpoints(url: string): Endpoint[] {
  const transport = httpTransport(url);
  return [
    ...READS.map((route) => ({ ...route, answer: (request: WebRequest) => relay(transport, route, request) })),
    {
      method: "GET",
      path: "/v1/source",
      access: "open",
      answer: () => Promise.resolve({ status: 200, body: { url } }),
    },
  ];
}

async function relay(transport: Transport, route: Route, { params, query }: WebRequest): Promise<WebResponse> {
  // Each segment must be fit for an id, so that none such as ".." can lead to another route.
  runId({ cluster: NONE, namespace: NONE, kind: NONE, name: NONE, occasion: NONE, ...params });
  const path = route.path.replace(/\{(\w+)\}/g, (_, name: string) => params[name] ?? NONE);
  const response = await transport({ method: "GET", path, query: Object.fromEntries(query) }).catch(
    (cause: unknown) => {
      throw new ApiError(502, messageOf(cause), { cause });
    },
  );
  if (!isObject(response.body)) throw new ApiError(502, "the reply is not from podless. Is the URL right?");
  return response;
}

interface Page {
  readonly type: string;
  readonly bytes: Buffer;
}

const ASSETS = { "main.js": "text/javascript", "main.css": "text/css", "icon.svg": "image/svg+xml" };

/** Reads every file once, so that no request's path ever reaches the disk. Any other path is the app's to make sense of. */
async function readPages(folder: string): Promise<(path: string) => Page> {
  const read = async (name: string, type: string): Promise<Page> => ({
    type: `${type}; charset=utf-8`,
    bytes: await readFile(join(folder, name)),
  });
  const app = await read("index.html", "text/html");
  const assets = new Map<string, Page>();
  for (const [name, type] of Object.entries(ASSETS)) assets.set(`/${name}`, await read(name, type));
  return (path) => assets.get(path) ?? app;
}
