import { truncate } from "../base/text.ts";

const QUOTED_LENGTH = 300;
/** Only the start of a reply is quoted, but a secret that begins there must be seen whole. */
const SEARCHED_LENGTH = 64 * 1024;
/** Hiding every "1" or "on" would hide no secret, and would garble the message. */
const MIN_SECRET_CHARS = 4;

/** The credentials of one call. A server may echo them in an error, and errors are stored on the run. */
export class Redaction {
  readonly #secrets = new Set<string>();

  add(...secrets: readonly (string | undefined)[]): void {
    for (const secret of secrets.map((given) => given?.trim() ?? "")) {
      if (secret.length < MIN_SECRET_CHARS) continue;
      const inForm = new URLSearchParams({ _: secret }).toString().slice("_=".length);
      for (const form of [secret, JSON.stringify(secret).slice(1, -1), inForm]) this.#secrets.add(form);
    }
  }

  /** Any header may be a credential. So may the part after `Bearer` or the like. */
  addHeaders({ "content-type": _type, accept: _accept, ...headers }: Readonly<Record<string, string>>): void {
    for (const value of Object.values(headers)) this.add(value, /^\S+ +(.*)$/.exec(value)?.[1]);
  }

  hide(text: string): string {
    const longestFirst = [...this.#secrets].sort((a, b) => b.length - a.length);
    return longestFirst.reduce((rest, secret) => rest.replaceAll(secret, "*****"), text);
  }

  quote(text: string): string {
    const oneLine = this.hide(text.trimStart().slice(0, SEARCHED_LENGTH)).replace(/[\s\p{Cc}]+/gu, " ");
    return truncate(oneLine.trim(), QUOTED_LENGTH);
  }
}
