import * as http from "node:http";
import * as https from "node:https";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { Environment } from "../engine/host.ts";
import { messageOf } from "../errors.ts";
import { SECOND } from "../units/time.ts";
import { checkedLookup, refusePrivateLiteral, type Resolve } from "./addresses.ts";
import { HttpError } from "./http.ts";
import type { RequestLimits, WireRequest, WireResponse } from "./message.ts";

/**
 * Sends requests over sockets that it keeps open. Sockets that may be to private addresses need a `Sockets` of their
 * own: a kept one is not looked up again, and so is not checked again.
 */
export class Sockets {
  readonly #plain: http.Agent;
  readonly #secure: https.Agent;
  readonly #resolve: Resolve;
  readonly #publicOnly: boolean;

  /** `env` is for `HTTPS_PROXY` and the like. A proxy looks names up by itself, so it cannot go with `publicOnly`. */
  constructor(resolve: Resolve, options: { publicOnly: true } | { publicOnly: false; env: Environment["env"] }) {
    const pool = {
      keepAlive: true,
      timeout: 60 * SECOND,
      proxyEnv: options.publicOnly ? undefined : proxyEnv(options.env),
    };
    this.#plain = new http.Agent(pool);
    this.#secure = new https.Agent(pool);
    this.#resolve = resolve;
    this.#publicOnly = options.publicOnly;
  }

  async exchange(request: WireRequest, limits: RequestLimits): Promise<WireResponse> {
    if (this.#publicOnly) refusePrivateLiteral(request.url);
    try {
      const response = await this.#open(request, limits);
      return { status: response.statusCode ?? 0, headers: response.headers, body: await read(response, limits) };
    } catch (error) {
      if (error instanceof HttpError) throw error;
      throw new HttpError(`${request.url.origin} ${explain(error, limits)}`);
    }
  }

  #open(request: WireRequest, limits: RequestLimits): Promise<http.IncomingMessage> {
    const { method, url, headers, body } = request;
    const secure = url.protocol === "https:";
    return new Promise((resolve, reject) => {
      let answered = false;
      const outgoing = (secure ? https : http).request(url, {
        method,
        headers: { "user-agent": "podless", ...headers, "accept-encoding": "gzip" },
        agent: secure ? this.#secure : this.#plain,
        lookup: checkedLookup(url, this.#resolve, { publicOnly: this.#publicOnly }),
        signal: limits.signal,
        // Left out otherwise, so that Node's own settings hold.
        ...(limits.insecure && { rejectUnauthorized: false }),
      });
      outgoing.on("response", (response) => {
        answered = true;
        resolve(response);
      });
      outgoing.on("error", (error) => {
        // The server closed the socket while it was idle, or while the function was frozen. It has left the pool now.
        const stale = !answered && outgoing.reusedSocket && ["ECONNRESET", "EPIPE"].includes(codeOf(error));
        if (stale) resolve(this.#open(request, limits));
        else reject(error);
      });
      // As bytes: Node would write the headers in the encoding of a text body.
      outgoing.end(body === undefined ? undefined : Buffer.from(body));
    });
  }
}

/** Node reads these from 22.21 and 24.5 on. As in Go, loopback never goes by proxy, and a proxy needs no scheme. */
function proxyEnv(env: Environment["env"]): Environment["env"] {
  const setting = (name: string): string | undefined => env[name] || env[name.toLowerCase()];
  const proxy = (name: string): string | undefined => setting(name)?.replace(/^(?!\w+:\/\/)(?=.)/, "http://");
  const direct = [setting("NO_PROXY"), "localhost", "127.0.0.0-127.255.255.255", "::1", "[::1]"].filter(Boolean).join();
  return { HTTP_PROXY: proxy("HTTP_PROXY"), HTTPS_PROXY: proxy("HTTPS_PROXY"), NO_PROXY: direct };
}

const UTF8 = new TextDecoder();

async function read(response: http.IncomingMessage, { maxBytes }: RequestLimits): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  // A response without an encoding set yields Buffers.
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) throw Object.assign(new Error("too large"), { code: "ERR_BUFFER_TOO_LARGE" });
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const encoding = response.headers["content-encoding"]?.toLowerCase() ?? "identity";
  if (encoding === "identity" || size === 0) return UTF8.decode(bytes);
  return UTF8.decode(await promisify(gunzip)(bytes, { maxOutputLength: maxBytes }));
}

function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

function explain(error: unknown, { maxBytes }: RequestLimits): string {
  const code = codeOf(error);
  if (code === "ERR_BUFFER_TOO_LARGE") return `sent a reply of more than ${maxBytes / 2 ** 20} MiB`;
  if (code === "ECONNREFUSED") return "refused the connection";
  if (code === "ECONNRESET" || code === "EPIPE") return "closed the connection before its reply was complete";
  if (code === "ENOTFOUND" || code === "EAI_AGAIN") return "was not found in DNS";
  if (code === "EPROTO") return "did not answer in TLS. Is it http:// rather than https://?";
  if (code.startsWith("Z_")) return "sent a compressed reply that is cut short, or is not gzip";
  if (code.startsWith("HPE_")) return "sent a reply that is not valid HTTP";
  if (/CERT|SIGNATURE/.test(code)) return `has a certificate that is not trusted: ${messageOf(error)}`;
  return `could not be reached: ${code || messageOf(error)}`;
}
