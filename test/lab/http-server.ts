import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

export interface Received {
  method: string;
  /** The path and query, as sent. */
  target: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
  bytes: Buffer;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string | string[] | undefined>;
  body?: string | Uint8Array;
  /** In place of `body`. */
  json?: unknown;
}

/** Returns a reply, or returns nothing and uses `response` itself: to stream, to hang or to drop the connection. */
type Answer = (request: Received, response: ServerResponse) => Reply | undefined | Promise<Reply | undefined>;

export type HttpServer = Awaited<ReturnType<typeof startHttpServer>>;

/** A server on loopback that remembers what it was sent. For HTTPS, give `tls: await loopbackCertificate()`. */
export async function startHttpServer(answer: Answer, options: { tls?: ServerOptions; port?: number } = {}) {
  const requests: Received[] = [];

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const { method = "GET", url: target = "/", headers } = incoming;
    const bytes = await buffer(incoming);
    const request = { method, target, url: new URL(url + target), headers, body: bytes.toString(), bytes };
    requests.push(request);
    const reply = await answer(request, response);
    if (reply === undefined) return;
    const isJson = reply.json !== undefined;
    response.writeHead(reply.status ?? 200, {
      ...(isJson && { "content-type": "application/json" }),
      ...reply.headers,
    });
    response.end(isJson ? JSON.stringify(reply.json) : reply.body);
  }

  const server = options.tls ? createTlsServer(options.tls) : createServer();
  server.on("request", (incoming: IncomingMessage, response: ServerResponse) => {
    serve(incoming, response).catch((error: unknown) => {
      if (!response.headersSent) response.writeHead(500);
      response.end(error instanceof Error ? error.stack : String(error));
    });
  });
  // On a loaded machine, closing an idle connection races with its next use.
  server.keepAliveTimeout = 0;
  await once(server.listen(options.port ?? 0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const url = `${options.tls ? "https" : "http"}://127.0.0.1:${port}`;

  return {
    url,
    port,
    requests,
    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
