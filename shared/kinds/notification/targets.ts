import { refuse } from "../../base/errors.ts";
import { suggestion } from "../../base/validation.ts";
import type { Config } from "../../config/config.ts";
import { KINDS } from "../kinds.ts";
import { NONE } from "../run.ts";
import { notificationKind } from "./kind.ts";

/** Refuses a `match` that names what does not exist, since its target would silently hear nothing. */
export function checkTargets({ notifications = [], clusters }: Config): void {
  const known = {
    cluster: [NONE, ...Object.keys(clusters)],
    kind: KINDS.filter((kind) => kind !== notificationKind).map(({ name }): string => name),
  };
  for (const [index, { match }] of notifications.entries()) {
    for (const key of ["cluster", "kind"] as const) {
      for (const [position, name] of (match?.[key] ?? []).entries()) {
        const path = ["notifications", index, "match", key, position];
        if (!known[key].includes(name)) refuse(path, `there is no ${key} "${name}".${suggestion(name, known[key])}`);
      }
    }
  }
}
