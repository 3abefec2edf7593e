import http from "node:http";
import https from "node:https";
import type { Readable } from "node:stream";
import pLimit from "p-limit";
import { errorCode } from "./errors.ts";
import { formatDuration, SECOND } from "./time.ts";
import { withTimeout } from "./timeout.ts";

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

/** Past this size a body is read only in its turn, or a hundred replies at once would not fit a function's memory. */
const LARGE_BODY_BYTES = 256 * 1024;
/** A body that comes slowly passes its turn on after this time, so that one host cannot hold up the others. */
const MAX_TURN_MS = SECOND;
const largeBodies = pLimit(2);

/** Reads a whole body. Throws `BodyTooLarge` as soon as it has more than `maxBytes`. */
export function readBody(body: Readable, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  const whole = new Promise<Buffer>((resolve, reject) => {
    body.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) {
        reject(new BodyTooLarge(`the response is larger than ${maxBytes} bytes`));
        chunks.length = 0;
        body.destroy();
      } else if (size > LARGE_BODY_BYTES && size - chunk.length <= LARGE_BODY_BYTES) {
        body.pause();
        void largeBodies(() => withTimeout(MAX_TURN_MS, () => (body.resume(), whole))).catch(() => undefined);
      }
    });
    body.on("end", () => resolve(Buffer.concat(chunks.splice(0), size))).on("error", reject);
  });
  return whole;
}

/** One request, as it goes on the wire. Header names are in lower case. */
export interface WireRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}
