/**
 * The one way to reach an address that a spec or a Secret names. A reply of any status is a response, except one that
 * asks us to slow down. Whatever else goes wrong is an `HttpError`, whose message holds no credential.
 */
export type Http = (request: HttpRequest) => Promise<HttpResponse>;

export interface HttpRequest {
  readonly method: string;
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  /** For all of it: a token, redirects and the whole body. */
  readonly timeoutMs: number;
  /** Of the reply, both before and after decompression. By default 8 MiB. It also bounds the number of values. */
  readonly maxBytes?: number;
  /** Accepts any certificate. */
  readonly insecure?: boolean;
  readonly authentication?: Authentication;
}

/** As in Argo, `basicAuth` and `oauth2` are not in use while their fields are empty. */
export interface Authentication {
  readonly basicAuth?: { readonly username?: string; readonly password?: string };
  readonly oauth2?: {
    readonly tokenUrl?: string;
    readonly clientId?: string;
    readonly clientSecret?: string;
    readonly scopes?: readonly string[];
  };
  readonly sigv4?: {
    readonly service: string;
    readonly region?: string;
    readonly profile?: string;
    readonly roleArn?: string;
  };
}

export interface HttpResponse {
  readonly status: number;
  readonly body: string;
  /** Makes the server's words fit for a message: short, on one line, and without the credentials that were sent. */
  readonly quote: (text: string) => string;
}

export class HttpError extends Error {
  override readonly name = "HttpError";
  /** How long the server asked to be left alone. */
  readonly retryAfterMs?: number;

  constructor(message: string, { retryAfterMs }: { retryAfterMs?: number } = {}) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}
