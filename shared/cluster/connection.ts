import type { IncomingMessage } from "node:http";
import { messageOf } from "../errors.ts";
import { formatDuration } from "../units/duration.ts";
import { kubernetesTimestamp, MINUTE, SECOND } from "../units/time.ts";
import type { Access, AccessSource } from "./access.ts";
import { Breaker } from "./breaker.ts";
import { ClusterError, isClusterError, type ClusterErrorReason, type RawRequest, type RawResponse } from "./cluster.ts";
import { CredentialCache } from "./credentials.ts";
import { deadlineWithin } from "./deadline.ts";
import { responseError, parseStatus } from "./refusal.ts";
import { BodyTooLarge, closeIdleSockets, open, readBody, StaleSocket } from "./socket.ts";

export interface Timeouts {
  readonly callMs: number;
  readonly credentialsMs: number;
}

export const DEFAULT_TIMEOUTS: Timeouts = { callMs: 10 * SECOND, credentialsMs: 10 * SECOND };
const MAX_BYTES = 32 * 1024 * 1024;
/** A NAT gateway forgets an idle connection, and a request on one that was forgotten may only hang. */
const MAX_IDLE_MS = MINUTE;
const UNTRUSTED = /CERT_|SELF_SIGNED|UNABLE_TO_VERIFY|UNABLE_TO_GET_ISSUER|INVALID_CA/;

/** What a process keeps of one cluster between steps: its credentials, its sockets, and how it has been answering. */
export class Connection {
  readonly cluster: string;
  readonly #timeouts: Timeouts;
  readonly #credentials: CredentialCache;
  readonly #breaker = new Breaker();
  #usedAt = 0;

  constructor(cluster: string, source: AccessSource, timeouts: Timeouts = DEFAULT_TIMEOUTS) {
    this.cluster = cluster;
    this.#timeouts = timeouts;
    this.#credentials = new CredentialCache(cluster, source, timeouts.credentialsMs);
  }

  /** One request and its whole response. `action` is for messages, and reads as in `list nodes`. */
  async send(action: string, request: RawRequest, signal: AbortSignal): Promise<RawResponse> {
    this.#breaker.admit(action);
    const startedAt = Date.now();
    try {
      const response = await this.#authenticated(action, request, signal);
      this.#breaker.ended();
      return response;
    } catch (error) {
      // A failure that comes at once holds nothing up, so the next call may as well find out for itself.
      const slow = Date.now() - startedAt >= this.#timeouts.callMs / 3;
      if (slow && isClusterError(error, "Unreachable", "NoCredentials")) this.#breaker.timedOut(error);
      else if (!isClusterError(error, "Interrupted")) this.#breaker.ended();
      throw error;
    }
  }

  /** A response's text as it arrives, for a watch. Any status but 200 is an error. */
  async *stream(action: string, request: RawRequest, signal: AbortSignal): AsyncIterable<string> {
    const access = await this.#access(action, signal);
    const deadline = deadlineWithin(signal, request.timeoutMs ?? this.#timeouts.callMs);
    try {
      const response = await this.#open(access, request, deadline.signal);
      if (response.statusCode === 401) this.#credentials.discard(access);
      if (response.statusCode !== 200) throw responseError(this.cluster, action, await readResponse(response, MAX_BYTES));
      yield* response.setEncoding("utf8") as AsyncIterable<string>;
    } catch (error) {
      throw this.#explain(action, error, access, signal);
    } finally {
      deadline.release();
    }
  }

  /** Gives up its idle sockets, and keeps its credentials. */
  closeIdleSockets(): void {
    this.#credentials.closeIdleSockets();
  }

  /** Credentials or a CA may have been rotated since we read them, so a refusal of either gets a second try. */
  async #authenticated(action: string, request: RawRequest, signal: AbortSignal, again = true): Promise<RawResponse> {
    const access = await this.#access(action, signal);
    try {
      const response = await this.#exchange(action, request, access, signal);
      if (response.status !== 401 || !parseStatus(response)) return response;
      const { expiresAt = Infinity } = access;
      if (expiresAt > Date.now()) throw responseError(this.cluster, action, response);
      throw this.#error("Unauthorized", action, `our credentials expired at ${kubernetesTimestamp(expiresAt)}`);
    } catch (error) {
      if (!isClusterError(error, "Unauthorized", "UntrustedCertificate")) throw error;
      this.#credentials.discard(access);
      if (!again) throw error;
      return await this.#authenticated(action, request, signal, false);
    }
  }

  async #access(action: string, signal: AbortSignal): Promise<Access> {
    try {
      return await this.#credentials.get(signal);
    } catch (error) {
      throw isClusterError(error) ? error : this.#error("Interrupted", action, "the call was interrupted", error);
    }
  }

  async #exchange(action: string, request: RawRequest, access: Access, signal: AbortSignal): Promise<RawResponse> {
    const timeoutMs = request.timeoutMs ?? this.#timeouts.callMs;
    const deadline = deadlineWithin(signal, timeoutMs);
    try {
      return await readResponse(await this.#open(access, request, deadline.signal), request.maxBytes ?? MAX_BYTES);
    } catch (error) {
      if (!deadline.signal.aborted || signal.aborted) throw this.#explain(action, error, access, signal);
      // A caller's own limit may be short, or be waiting for a slow Service. Neither makes the cluster unreachable.
      const reason = request.timeoutMs === undefined ? "Unreachable" : "Interrupted";
      throw this.#error(reason, action, `no answer from ${access.server.origin} within ${formatDuration(timeoutMs)}`);
    } finally {
      deadline.release();
    }
  }

  async #open(access: Access, request: RawRequest, signal: AbortSignal): Promise<IncomingMessage> {
    if (Date.now() - this.#usedAt > MAX_IDLE_MS) closeIdleSockets(access);
    this.#usedAt = Date.now();
    try {
      return await open(access, request, signal);
    } catch (error) {
      if (!(error instanceof StaleSocket)) throw error;
      // Whatever the method: every effect of ours on a cluster is safe to repeat.
      closeIdleSockets(access);
      return await open(access, request, signal);
    }
  }

  #explain(action: string, error: unknown, { server }: Access, signal: AbortSignal): ClusterError {
    if (isClusterError(error)) return error;
    if (signal.aborted) return this.#error("Interrupted", action, "the call was interrupted", error);
    if (error instanceof BodyTooLarge) return this.#error("TooLarge", action, error.message);
    const code = error instanceof Error && "code" in error ? String(error.code) : "";
    // Node refuses a header or a path before it sends anything.
    if (error instanceof TypeError) return this.#error("Invalid", action, error.message, error);
    if (code.startsWith("ERR_OSSL_")) {
      return this.#error("NoCredentials", action, `the client certificate or its key is unusable (${code})`, error);
    }
    if (UNTRUSTED.test(code)) {
      const cause = `the certificate of ${server.origin} is not trusted (${messageOf(error)})`;
      return this.#error("UntrustedCertificate", action, cause, error);
    }
    const cause = error instanceof AggregateError ? code : messageOf(error);
    return this.#error("Unreachable", action, `${server.origin} is unreachable (${cause})`, error);
  }

  #error(reason: ClusterErrorReason, action: string, detail: string, cause?: unknown): ClusterError {
    return new ClusterError(this.cluster, reason, `cannot ${action}: ${detail}`, { cause });
  }
}

async function readResponse(response: IncomingMessage, maxBytes: number): Promise<RawResponse> {
  const headers = Object.fromEntries(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
  return { status: response.statusCode ?? 0, headers, body: await readBody(response, maxBytes) };
}
