import http from "node:http";
import https from "node:https";
import { formatDuration } from "./time.ts";
import { errorCode } from "./errors.ts";

export class BodyTooLarge extends Error {
  override readonly name = "BodyTooLarge";
}

interface SendOptions extends https.RequestOptions {
  readonly body?: string;
  /** Limits the TCP handshake alone. The signal limits the whole request. */
  readonly connectTimeoutMs?: number;
}

/**
 * Sends one request, and resolves when the response's headers arrive. A pooled socket may have been closed while it
 * was idle, or while Lambda had the process frozen. The request is then sent again, so it must be safe to repeat.
 */
export function sendRequest(url: URL, options: SendOptions): Promise<http.IncomingMessage> {
  const { body, connectTimeoutMs, ...rest } = options;
  return new Promise((resolve, reject) => {
    let answered = false;
    const request = (url.protocol === "https:" ? https : http).request(url, rest, (response) => {
      answered = true;
      resolve(response);
    });
    request.once("socket", (socket) => {
      if (connectTimeoutMs === undefined || !socket.connecting) return;
      const error = new Error(`no connection within ${formatDuration(connectTimeoutMs)}`);
      const timer = setTimeout(() => request.destroy(error), connectTimeoutMs);
      for (const event of ["connect", "close"]) socket.once(event, () => clearTimeout(timer));
    });
    request.on("error", (error) => {
      const stale = !answered && request.reusedSocket && ["ECONNRESET", "EPIPE"].includes(errorCode(error));
      if (stale) resolve(sendRequest(url, options));
      else reject(error);
    });
    // With a string as the body, Node would encode the headers as UTF-8 too.
    request.end(body === undefined ? undefined : Buffer.from(body));
  });
}

/** Reads a whole body. Throws `BodyTooLarge` as soon as it has more than `maxBytes`. */
export async function readBody(body: AsyncIterable<Buffer>, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxBytes) throw new BodyTooLarge(`the response is larger than ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/** One request, as it goes on the wire. Header names are in lower case. */
export interface WireRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}
