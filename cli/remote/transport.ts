import { setTimeout as sleep } from "node:timers/promises";
import { once } from "../../shared/base/cache.ts";
import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { tryParseJson } from "../../shared/base/json.ts";
import { SECOND } from "../../shared/base/time.ts";
import type { WebResponse } from "../../shared/server/endpoints.ts";
import type { ApiRequest, Transport } from "../api-client.ts";

const RETRY_DELAYS = [SECOND / 4, SECOND];
const LOOPBACK = new Set(["localhost", "127.0.0.1", "[::1]"]);

/** The API cannot be reached just now, or is not well. The run behind it may be. */
export class Unreachable extends Error {
  override readonly name = "Unreachable";
}

/** To a deployed stack or to `serve`. */
export function httpTransport(address: string): Transport {
  const base = baseUrl(address);
  const signer = once(async () => (await import("./sign.ts")).signerFor(base));
  // `serve` wants no signature, and its users may have no AWS credentials to look for.
  let signing = !LOOPBACK.has(base.hostname);

  async function send(request: ApiRequest): Promise<WebResponse> {
    const url = new URL(base.pathname.replace(/\/+$/, "") + request.path, base);
    url.search = new URLSearchParams(request.query).toString().replaceAll("+", "%20");
    const headers = signing ? await (await signer())(url, request) : request.headers;
    const response = await exchange(url, { ...request, headers });
    if (response.status !== 403 || signing) return response;
    signing = true;
    return send(request);
  }

  return async (request) => {
    for (const delay of RETRY_DELAYS) {
      try {
        return await send(request);
      } catch (error) {
        if (!(error instanceof Unreachable)) throw error;
        await sleep(delay);
      }
    }
    return send(request);
  };
}

async function exchange(url: URL, { method, headers, body }: ApiRequest): Promise<WebResponse> {
  let status: number, text: string;
  try {
    const response = await fetch(url, {
      method,
      headers,
      body,
      redirect: "manual",
      signal: AbortSignal.timeout(35 * SECOND),
    });
    [status, text] = [response.status, await response.text()];
  } catch (error) {
    const cause = error instanceof Error ? (error.cause ?? error) : error;
    throw new Unreachable(`cannot reach ${url.origin}: ${messageOf(cause)}`, { cause });
  }
  if (status === 429 || status >= 500) throw new Unreachable(`${url.origin} answered ${status}`);
  return { status, body: tryParseJson(text) };
}

function baseUrl(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol === "https:" || (url?.protocol === "http:" && LOOPBACK.has(url.hostname))) return url;
  throw new InvalidInput(
    `--url must start with https://, or with http://127.0.0.1 for podless serve, but is "${address}"`,
  );
}
