import type { LookupAddress } from "node:dns";
import * as http from "node:http";
import * as https from "node:https";
import { isIP, type LookupFunction } from "node:net";
import { createGunzip } from "node:zlib";
import ipaddr from "ipaddr.js";
import { errorCode, messageOf } from "../base/errors.ts";
import { BodyTooLarge, readBody, sendRequest, type WireRequest } from "../base/http.ts";
import { SECOND } from "../base/time.ts";
import type { Environment } from "../engine/reconciler.ts";
import { HttpError, type RequestLimits, type WireResponse } from "./http.ts";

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
      if (error instanceof BodyTooLarge) {
        const message = `${request.url.origin} sent a reply of more than ${limits.maxBytes / 2 ** 20} MiB`;
        throw new HttpError(message, { tooLarge: true });
      }
      throw new HttpError(`${request.url.origin} ${explain(error)}`);
    }
  }

  #open({ method, url, headers, body }: WireRequest, limits: RequestLimits): Promise<http.IncomingMessage> {
    return sendRequest(url, {
      method,
      body,
      headers: { "user-agent": "podless", ...headers, "accept-encoding": "gzip" },
      agent: url.protocol === "https:" ? this.#secure : this.#plain,
      lookup: checkedLookup(url, this.#resolve, { publicOnly: this.#publicOnly }),
      signal: limits.signal,
      // Otherwise the option is left out, so that Node's own settings apply.
      ...(limits.insecure && { rejectUnauthorized: false }),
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
  const bytes = await readBody(response, maxBytes);
  const encoding = response.headers["content-encoding"]?.toLowerCase() ?? "identity";
  if (encoding === "identity" || bytes.length === 0) return UTF8.decode(bytes);
  return UTF8.decode(await readBody(createGunzip().end(bytes), maxBytes));
}

function explain(error: unknown): string {
  const code = errorCode(error);

  if (code === "ECONNREFUSED") return "refused the connection";
  if (code === "ECONNRESET" || code === "EPIPE") return "closed the connection before its reply was complete";
  if (code === "ENOTFOUND" || code === "EAI_AGAIN") return "was not found in DNS";
  if (code === "EPROTO") return "did not answer in TLS. Is it http:// rather than https://?";
  if (code.startsWith("Z_")) return "sent a compressed reply that is cut short, or is not gzip";
  if (code.startsWith("HPE_")) return "sent a reply that is not valid HTTP";
  if (/CERT|SIGNATURE/.test(code)) return `has a certificate that is not trusted: ${messageOf(error)}`;
  return `could not be reached: ${code || messageOf(error)}`;
}

export type Resolve = (hostname: string) => Promise<readonly LookupAddress[]>;

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");

/** Whether an IP address is an ordinary one on the internet. An IPv4 address inside an IPv6 one is judged as itself. */
export function isPublic(text: string): boolean {
  if (isIP(text) === 0 || !ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address instanceof ipaddr.IPv4) return address.range() === "unicast";
  if (address.isIPv4MappedAddress() || address.match(NAT64)) return isPublic(address.toByteArray().slice(12).join("."));
  return address.match(GLOBAL_UNICAST) && address.range() === "unicast";
}

export function notListed(url: URL, what: string): HttpError {
  return new HttpError(`${url.origin} is ${what}. To allow it, list it under egress in the configuration`);
}

/** A socket does not look up a literal address, so `checkedLookup` would never see one. */
export function refusePrivateLiteral(url: URL): void {
  const literal = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(literal) !== 0 && !isPublic(literal)) throw notListed(url, "not a public address");
}

/** Checks the address inside the socket's own DNS lookup, so the one that is dialled is the one that was checked. */
export function checkedLookup(url: URL, resolve: Resolve, { publicOnly }: { publicOnly: boolean }): LookupFunction {
  return (hostname, options, done) => {
    resolve(hostname).then(
      (addresses) => {
        const [first] = addresses;
        if (!first) done(Object.assign(new Error("no address"), { code: "ENOTFOUND" }), "");
        else if (publicOnly && !addresses.every(({ address }) => isPublic(address))) {
          done(notListed(url, "not a public address"), "");
        } else if (options.all) done(null, [...addresses]);
        else done(null, first.address, first.family);
      },
      (error: unknown) => done(error instanceof Error ? error : new Error(String(error)), ""),
    );
  };
}
