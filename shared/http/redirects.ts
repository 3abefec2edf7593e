import { HttpError } from "./http.ts";
import type { WireRequest, WireResponse } from "./message.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Follows redirects as Go does, except that no header and no body goes on to another origin. */
export async function followingRedirects(
  first: WireRequest,
  exchange: (request: WireRequest) => Promise<WireResponse>,
): Promise<WireResponse> {
  let request = first;
  for (let followed = 0; followed <= MAX_REDIRECTS; followed++) {
    const reply = await exchange(request);
    const { location } = reply.headers;
    if (!REDIRECTS.includes(reply.status) || typeof location !== "string") return reply;
    request = redirected(request, reply.status, location);
  }
  throw new HttpError(`${first.url.origin} redirected more than ${MAX_REDIRECTS} times`);
}

function redirected(request: WireRequest, status: number, location: string): WireRequest {
  const from = request.url.origin;
  const url = URL.canParse(location, request.url.href) ? new URL(location, request.url) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new HttpError(`${from} redirected to something that is not HTTP`);
  url.username = url.password = "";

  const { "content-type": _, ...withoutBody } = request.headers;
  const next = status >= 307 ? { ...request, url } : { method: "GET", url, headers: withoutBody };
  if (url.origin === from) return next;
  if ("body" in next && next.body !== undefined) {
    throw new HttpError(`${from} redirected to ${url.origin}, and a body is not sent on. Use that address instead`);
  }
  return { method: next.method, url, headers: {} };
}
