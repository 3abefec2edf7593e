import { messageOf } from "../errors.ts";
import type { Access, AccessSource } from "./access.ts";
import { ClusterError, isClusterError } from "./cluster.ts";
import { unlessAborted } from "./deadline.ts";
import { closeIdleSockets } from "./socket.ts";

/** Keeps one cluster's credentials until they are due or refused. Callers who ask together share one look-up. */
export class CredentialCache {
  readonly #cluster: string;
  readonly #source: AccessSource;
  readonly #timeoutMs: number;
  #held?: Access;
  #finding?: Promise<Access>;

  constructor(cluster: string, source: AccessSource, timeoutMs: number) {
    this.#cluster = cluster;
    this.#source = source;
    this.#timeoutMs = timeoutMs;
  }

  async get(signal: AbortSignal): Promise<Access> {
    // By the wall clock, since no timer runs while a function is frozen.
    if (this.#held && Date.now() >= this.#held.refreshAt) this.discard(this.#held);
    if (this.#held) return this.#held;
    this.#finding ??= this.#find().finally(() => (this.#finding = undefined));
    return await unlessAborted(this.#finding, signal);
  }

  discard(access: Access): void {
    if (this.#held === access) this.#held = undefined;
    closeIdleSockets(access);
  }

  closeIdleSockets(): void {
    if (this.#held) closeIdleSockets(this.#held);
  }

  async #find(): Promise<Access> {
    const deadline = AbortSignal.timeout(this.#timeoutMs);
    try {
      return (this.#held = await unlessAborted(this.#source(deadline), deadline));
    } catch (error) {
      if (isClusterError(error)) throw error;
      const cause = deadline.aborted ? `none came within ${this.#timeoutMs / 1000}s` : messageOf(error).trim();
      throw new ClusterError(this.#cluster, "NoCredentials", `no credentials: ${cause}`, { cause: error });
    }
  }
}
