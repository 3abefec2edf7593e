import { randomUUID } from "node:crypto";
import type { RunQuery } from "../shared/engine/ports.ts";
import { InvalidInput, type Problem } from "../shared/errors.ts";
import { isObject } from "../shared/json.ts";
import type { Manifest } from "../shared/kinds/manifest.ts";
import type { Placement } from "../shared/kinds/placement.ts";
import { runId, type RunId } from "../shared/kinds/run-id.ts";
import type { RunList, RunObject } from "../shared/kinds/run-object.ts";
import type { WebResponse } from "../shared/web/route.ts";

export interface ApiRequest {
  readonly method: "GET" | "POST";
  readonly path: string;
  readonly query?: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
}

/** Over HTTP, or straight into the embedded platform. Every request that we make is safe to repeat. */
export type Transport = (request: ApiRequest) => Promise<WebResponse>;

export interface ApiClient {
  /** The body of a 2xx reply. A refusal that the user can mend is an `InvalidInput`. */
  request(request: ApiRequest): Promise<unknown>;
  start(placement: Placement, manifest: Manifest): Promise<RunObject>;
  get(id: RunId): Promise<RunObject>;
  /** Newest first, fetching pages of `limit` for as long as the caller reads on. */
  list(query: Omit<RunQuery, "after">): AsyncIterable<RunObject>;
  stop(id: RunId): Promise<RunObject>;
}

export function apiClient(transport: Transport): ApiClient {
  async function request(sent: ApiRequest): Promise<unknown> {
    const response = await transport(sent);
    if (response.status >= 200 && response.status < 300) return response.body;
    throw refusalOf(sent, response);
  }

  async function run(sent: ApiRequest): Promise<RunObject> {
    const body = await request(sent);
    if (!isObject(body) || !isObject(body.metadata) || !isObject(body.status)) throw notOurs();
    // Past that check, we trust our own API for the shape.
    const { id: _id, ...object } = body as unknown as RunObject & { id?: string };
    return object;
  }

  return {
    request,
    get: (id) => run({ method: "GET", path: `/v1/runs/${id}` }),
    stop: (id) => run({ method: "POST", path: `/v1/runs/${id}/stop` }),

    start(placement, manifest) {
      const headers = { "content-type": "application/json", "idempotency-key": randomUUID() };
      return run({
        method: "POST",
        path: scopePath({ ...placement, kind: manifest.kind }),
        headers,
        body: JSON.stringify(manifest),
      });
    },

    async *list({ cluster, namespace, kind, ...rest }) {
      // Someone who has a right to one scope only may list that and nothing wider.
      const scoped = cluster && namespace && kind && scopePath({ cluster, namespace, kind });
      let next: string | undefined;
      do {
        const fields = Object.entries({ ...(scoped ? {} : { cluster, namespace, kind }), ...rest, continue: next });
        const query = Object.fromEntries(
          fields.flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
        );
        const page = await request({ method: "GET", path: scoped || "/v1/runs", query });
        if (!isObject(page) || !Array.isArray(page.items)) throw notOurs();
        const { items, metadata } = page as unknown as RunList;
        yield* items;
        next = metadata.continue;
      } while (next);
    },
  };
}

/** By way of an id, whose parts are checked, so that a flag's value cannot lead to another route. */
function scopePath(scope: Placement & { kind: string }): string {
  return `/v1/runs/${runId({ ...scope, name: "-", occasion: "-" }).slice(0, -"/-/-".length)}`;
}

export function notOurs(): Error {
  return new Error("the reply is not from podless. Is the URL right?");
}

function refusalOf({ method, path }: ApiRequest, { status, body }: WebResponse): Error {
  const { message, problems } = isObject(body) ? body : {};
  const reason = typeof message === "string" ? message : `status ${status}`;
  // Only our own API sends `problems`.
  if (status === 400 && Array.isArray(problems)) return new InvalidInput(problems as Problem[]);
  if ([400, 404, 409, 413].includes(status)) return new InvalidInput(reason);
  if (status === 403)
    return new Error(`${method} ${path} was refused: ${reason}. Has your AWS identity been granted this path?`);
  return new Error(`${method} ${path} failed: ${reason}`);
}
