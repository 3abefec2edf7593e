import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import type { Log } from "../../shared/base/log.ts";
import { dispatch, type Endpoint, type WebResponse } from "../../shared/server/endpoints.ts";
import { localUser } from "./user.ts";

export interface LoopbackServer {
  readonly url: string;
  close(): void;
}

/** Listens on 127.0.0.1. Any web page can send requests there, so it refuses other origins and host names. */
export async function listenOnLoopback(port: number, listener: RequestListener): Promise<LoopbackServer> {
  const server = createServer((request, response) => {
    const objection = objectionTo(request);
    if (objection) sendJson(response, { status: 403, body: { message: objection } });
    else listener(request, response);
  });
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (cause) {
    throw new InvalidInput(`cannot listen on port ${port} (${messageOf(cause)}): choose another with --port`, {
      cause,
    });
  }
  // A TCP server that is listening has this kind of address.
  const address = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${address.port}`, close: () => server.close().closeAllConnections() };
}

function objectionTo({
  headers: { host = "", origin, "sec-fetch-site": site, "sec-fetch-mode": mode },
}: IncomingMessage): string | undefined {
  // Any port, since a tunnel may stand in between. A rebound DNS name is what this keeps out.
  if (!/^(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/.test(host))
    return "this server answers only to localhost and 127.0.0.1";
  // Following a link from elsewhere is fine: the other page cannot read what comes back.
  const foreign =
    origin === undefined
      ? (site === "cross-site" || site === "same-site") && mode !== "navigate"
      : origin !== `http://${host}`;
  return foreign ? "requests from other origins are refused" : undefined;
}

/** Answers the same endpoints that API Gateway would route to. */
export function endpointListener(endpoints: readonly Endpoint[], log: Log): RequestListener {
  const largestBody = Math.max(0, ...endpoints.map(({ maxBodyBytes = 0 }) => maxBodyBytes));
  const caller = localUser();
  return (request, response) => {
    const chunks: Buffer[] = [];
    let length = 0;
    request.on("data", (chunk: Buffer) => {
      // What is kept is already too long, and the rest is read only so that the client gets to see the 413.
      if (length <= largestBody) chunks.push(chunk);
      length += chunk.length;
    });
    request.on("end", () => {
      const [path = "", ...query] = (request.url ?? "").split("?");
      // Only `set-cookie` is ever a list.
      const headers = request.headers as Record<string, string | undefined>;
      const body = Buffer.concat(chunks).toString();
      const incoming = {
        method: request.method ?? "",
        path,
        query: new URLSearchParams(query.join("?")),
        headers,
        body,
        caller,
      };
      void dispatch(endpoints, incoming, log).then((answer) => sendJson(response, answer));
    });
  };
}

function sendJson(response: ServerResponse, { status, body }: WebResponse): void {
  response.writeHead(status, { "content-type": "application/json", "x-content-type-options": "nosniff" });
  response.end(JSON.stringify(body));
}
