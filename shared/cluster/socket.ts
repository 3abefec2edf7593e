import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { SECOND } from "../units/time.ts";
import type { Access } from "./access.ts";
import type { RawRequest } from "./cluster.ts";

const CONNECT_TIMEOUT_MS = 5 * SECOND;

/** A kept connection turned out to be closed, as happens to one that idled while the function was frozen. */
export class StaleSocket extends Error {
  override readonly name = "StaleSocket";
}

export class BodyTooLarge extends Error {
  override readonly name = "BodyTooLarge";
}

/** Sends one request, and resolves when the response begins. */
export function open(access: Access, request: RawRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const { server, agent } = access;
  return new Promise((resolve, reject) => {
    const outgoing = (server.protocol === "http:" ? http : https).request(server, {
      agent,
      signal,
      method: request.method,
      // A cluster behind a gateway, such as Rancher, has a path of its own.
      path: server.pathname.replace(/\/$/, "") + request.path,
      headers: {
        "user-agent": "podless",
        ...withoutIdentity(request.headers),
        // Node would send a DELETE's body with no length.
        ...(request.body !== undefined && { "content-length": Buffer.byteLength(request.body) }),
        ...access.headers,
      },
    });
    outgoing.once("socket", (socket) => {
      if (!socket.connecting) return;
      const giveUp = (): void =>
        void outgoing.destroy(new Error(`no connection within ${CONNECT_TIMEOUT_MS / SECOND}s`));
      const timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS);
      for (const event of ["connect", "close"]) socket.once(event, () => clearTimeout(timer));
    });
    outgoing.once("response", resolve);
    outgoing.on("error", (error: NodeJS.ErrnoException) => {
      const stale = outgoing.reusedSocket && (error.code === "ECONNRESET" || error.code === "EPIPE");
      reject(stale ? new StaleSocket(error.message, { cause: error }) : error);
    });
    outgoing.end(request.body);
  });
}

export async function readBody(response: IncomingMessage, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) throw new BodyTooLarge(`the response is larger than ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size).toString();
}

export function closeIdleSockets({ agent }: Access): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}

/** A spec's headers travel through the service proxy, and must not choose whom the API server takes us for. */
function withoutIdentity(headers: RawRequest["headers"] = {}): Record<string, string> {
  const reserved = /^(authorization|host|impersonate-.*|content-length|transfer-encoding|connection|upgrade)$/i;
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !reserved.test(name)));
}
