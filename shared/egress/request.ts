import type { WireRequest } from "../base/http.ts";
import { HOUR, SECOND, type Instant } from "../base/time.ts";
import { HttpError, type HttpRequest, type WireResponse } from "./http.ts";

/** A server's mistake must not park a release for days. */
const MAX_WAIT = HOUR;
/** Some servers send a delay in seconds, and others a Unix time. A number of at least this size must be a time. */
const MIN_EPOCH_SECONDS = 1e9;

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** These describe the connection, which is ours to manage. A spec's `Host` is ignored by Argo too. */
const CONNECTION_HEADER = /^(host|connection|upgrade|expect|te|trailer|content-length|(transfer|accept)-encoding)$/;

/** The message does not quote the text, which may hold a password. */
export function httpUrl(text: string, what = "the address"): URL {
  const url = /^\s*https?:\/\/[^/]/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url) throw new HttpError(`${what} is not a URL that starts with http:// or https://`);
  return url;
}

/** `path` under an address, which may have a path and a query of its own. */
export function endpoint(
  address: string,
  path: string,
  query: Iterable<[string, string]> | Record<string, string> = {},
): string {
  const url = httpUrl(address);
  url.pathname = url.pathname.replace(/\/$/, "") + path;
  for (const [name, value] of new URLSearchParams(query)) url.searchParams.append(name, value);
  return url.href;
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

/** Checks a request, and puts its user and password, however they were given, into a header. */
export function toWireRequest({ method, url: address, headers = {}, body, authentication }: HttpRequest): WireRequest {
  if (!TOKEN.test(method) || method.toUpperCase() === "CONNECT") {
    throw new HttpError(`${JSON.stringify(method)} is not an HTTP method that can be used`);
  }
  const url = httpUrl(address);
  const fields = new Map<string, string>();
  if (url.username || url.password) {
    fields.set("authorization", basicAuthorization(decoded(url.username), decoded(url.password)));
    url.username = url.password = "";
  }

  const { username, password } = authentication?.basicAuth ?? {};
  if (username && password) fields.set("authorization", basicAuthorization(username, password));
  else if (username || password) {
    throw new HttpError(
      `missing mandatory parameter in metric for basic auth setup: ${username ? "password" : "username"}`,
    );
  }

  for (const [name, given] of Object.entries(headers)) {
    // A token from a Secret often ends in a newline.
    const value = given.trim();
    if (!TOKEN.test(name)) throw new HttpError("a header's name has a space, a colon or the like in it");
    if (/[^\P{Cc}\t]/u.test(value)) throw new HttpError(`the header ${name} has a line break or a control character`);
    // Node sends one byte for each character, and Go sends UTF-8.
    if (!CONNECTION_HEADER.test(name.toLowerCase()))
      fields.set(name.toLowerCase(), Buffer.from(value).toString("latin1"));
  }
  return { method: method.toUpperCase(), url, headers: Object.fromEntries(fields), body };
}

export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

const HEADERS = ["retry-after", "ratelimit-reset", "x-ratelimit-reset", "x-rate-limit-reset"];

/** How long a reply asks us to wait, in milliseconds, if it says. */
export function retryAfter({ status, headers }: WireResponse, now: Instant): number | undefined {
  // The reset headers come with every reply of some servers, so they mean "wait" only with a 429.
  const names = status === 429 ? HEADERS : status === 503 ? ["retry-after"] : [];
  const wait = names.map((name) => waitOf(headers[name], now)).find((milliseconds) => !Number.isNaN(milliseconds));
  return wait === undefined ? undefined : Math.min(Math.max(wait, 0), MAX_WAIT);
}

function waitOf(header: unknown, now: Instant): number {
  if (typeof header !== "string") return NaN;
  if (!/^\d+(\.\d+)?$/.test(header)) return /\d:\d\d/.test(header) ? Date.parse(header) - now : NaN;
  const amount = Number(header);
  if (amount >= MIN_EPOCH_SECONDS * SECOND) return amount - now;
  return amount >= MIN_EPOCH_SECONDS ? amount * SECOND - now : amount * SECOND;
}
