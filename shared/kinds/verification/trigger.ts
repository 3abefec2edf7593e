import type { TriggerConfig } from "../../config/verification.ts";
import type { Driver } from "../../helm/storage.ts";

/** Where a trigger looks for something new to verify. */
export type TriggerSource =
  | { readonly kind: "Stage"; readonly namespace: string; readonly name: string }
  /** The namespace is that of its storage. */
  | { readonly kind: "Release"; readonly namespace: string; readonly name: string; readonly driver: Driver };

/** What a Stage held, or a release was at, when a Verification was started for it. */
export interface Trigger {
  readonly source: TriggerSource;
  /** Tells it from all else that the source could hold. */
  readonly identity: string;
  /** Text from the cluster. `planOf` decides whether it may be used. */
  readonly args: { readonly revision: string; readonly freight?: string };
}

/** The arguments that each sort of source supplies. */
export const SUPPLIED_BY = { Stage: ["revision", "freight"], Release: ["revision"] } as const;

export function sourceTitle({ kind, namespace, name }: TriggerSource): string {
  return `${kind} ${namespace}/${name}`;
}

/** `undefined` for a cron. */
export function triggerSourceOf({ stage, release, driver = "secret" }: TriggerConfig): TriggerSource | undefined {
  const [namespace, name] = (stage ?? release)?.split("/") ?? [];
  if (namespace === undefined || name === undefined) return undefined;
  return stage === undefined ? { kind: "Release", namespace, name, driver } : { kind: "Stage", namespace, name };
}
