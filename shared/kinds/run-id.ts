import { InvalidInput } from "../base/errors.ts";

/** Stands for the cluster or namespace of a run that has none. */
export const NONE = "-";

/** `cluster/namespace/kind/name/occasion`. */
export type RunId = string & { readonly brand: "RunId" };

export interface RunKey {
  readonly cluster: string;
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
  /**
   * Distinguishes runs of the same name. It is derived from the cause, such as a UID or a cron minute, so starting
   * twice creates one run.
   */
  readonly occasion: string;
}

// Every part is safe as it stands in a URL's path and in a shell command.
const PART = /^(?:-|[A-Za-z0-9][A-Za-z0-9._-]{0,252})$/;

export function runId({ cluster, namespace, kind, name, occasion }: RunKey): RunId {
  for (const [part, text] of Object.entries({ cluster, namespace, kind, name, occasion })) {
    if (!PART.test(text)) {
      throw new InvalidInput(
        `${JSON.stringify(text)} cannot be a run's ${part}: use up to 253 letters, digits, ".", "_" and "-", starting with a letter or digit`,
      );
    }
  }
  // Checked above, and this is the one place that makes an id from parts.
  return `${cluster}/${namespace}/${kind}/${name}/${occasion}` as RunId;
}

export function isRunId(text: string): text is RunId {
  const parts = text.split("/");
  return parts.length === 5 && parts.every((part) => PART.test(part));
}

export function keyOf(id: RunId): RunKey {
  const [cluster = NONE, namespace = NONE, kind = NONE, name = NONE, occasion = NONE] = id.split("/");
  return { cluster, namespace, kind, name, occasion };
}
