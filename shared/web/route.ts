export interface Route {
  readonly method: "GET" | "POST";
  /** In API Gateway's form: `{name}` stands for one segment. */
  readonly path: string;
  /** `iam`: API Gateway checks a signature. `token`: the function checks the path's secret. */
  readonly access: "iam" | "token" | "open";
}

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
