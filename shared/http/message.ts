/** One request, as it goes on the wire. Header names are in lower case. */
export interface WireRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}

export interface WireResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly body: string;
}

/** Sends a request by whatever way its URL allows, and follows redirects. */
export type Send = (request: WireRequest) => Promise<WireResponse>;

/** What holds for every request that one call makes. */
export interface RequestLimits {
  readonly signal: AbortSignal;
  readonly timeoutMs: number;
  readonly maxBytes: number;
  readonly insecure: boolean;
}
