import { InvalidInput } from "../base/errors.ts";
import { errorFields, type Log } from "../base/log.ts";
import type { Route } from "../engine/definition.ts";

/** A request, the same from API Gateway as from `serve`. */
export interface WebRequest {
  /** The route's `{name}` segments. */
  readonly params: Readonly<Record<string, string | undefined>>;
  readonly query: URLSearchParams;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: string;
  /** An IAM principal, or the local user. */
  readonly caller: string;
}

export interface WebResponse {
  readonly status: number;
  /** Sent as JSON. */
  readonly body: unknown;
}

/** A route with the code that answers it. */
export interface Endpoint extends Route {
  /** A longer body gets 413, and `answer` is not called. By default no body is allowed. */
  readonly maxBodyBytes?: number;
  readonly answer: (request: WebRequest) => Promise<WebResponse>;
}

/** Throw it from `answer` to refuse a request with a reason. */
export class ApiError extends Error {
  override readonly name = "Refusal";
  readonly status: number;

  constructor(status: number, message: string, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
  }
}

export function jsonBody({ body }: WebRequest): unknown {
  try {
    return JSON.parse(body.replace(/^\uFEFF/, ""));
  } catch (cause) {
    // The parser's own message quotes the body.
    throw new ApiError(400, "the body is not JSON", { cause });
  }
}

/** A request before it is matched to a route. `path` is still escaped. */
interface Incoming extends Omit<WebRequest, "params"> {
  readonly method: string;
  readonly path: string;
}

/** Finds the endpoint and runs it. It never throws: every failure is a response with a `message`. */
export async function dispatch(endpoints: readonly Endpoint[], incoming: Incoming, log: Log): Promise<WebResponse> {
  const { method, path, ...request } = incoming;
  try {
    const { endpoint, params } = match(endpoints, method, path);
    const limit = endpoint.maxBodyBytes ?? 0;
    if (Buffer.byteLength(request.body) > limit)
      throw new ApiError(413, `the body is over the limit of ${limit} bytes`);
    return await endpoint.answer({ ...request, params });
  } catch (error) {
    if (error instanceof ApiError) return { status: error.status, body: { message: error.message } };
    if (error instanceof InvalidInput)
      return { status: 400, body: { message: error.message, problems: error.problems } };
    // Not the path, which may hold a token.
    log.error("a request failed", { method, ...errorFields(error) });
    return { status: 500, body: { message: "internal error: see the function's log" } };
  }
}

function match(
  endpoints: readonly Endpoint[],
  method: string,
  path: string,
): { endpoint: Endpoint; params: WebRequest["params"] } {
  const segments = path.split("/");
  let otherMethod = false;
  for (const endpoint of endpoints) {
    const params = paramsOf(endpoint.path.split("/"), segments);
    if (params && endpoint.method === method) return { endpoint, params };
    otherMethod ||= params !== undefined;
  }
  throw otherMethod ? new ApiError(405, `${method} is not allowed here`) : new ApiError(404, "no such route");
}

/** Segments are taken as they stand. No id or token needs escaping, and decoding could slip one past an IAM grant. */
function paramsOf(pattern: readonly string[], segments: readonly string[]): WebRequest["params"] | undefined {
  if (pattern.length !== segments.length) return undefined;
  const params: Record<string, string> = {};
  for (const [index, part] of pattern.entries()) {
    const segment = segments[index] ?? "";
    if (part.startsWith("{") && segment !== "") params[part.slice(1, -1)] = segment;
    else if (part !== segment) return undefined;
  }
  return params;
}
