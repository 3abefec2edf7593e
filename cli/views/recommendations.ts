import { fitOf, RESOURCES, type Fit, type ResourceName } from "../../shared/right-sizing/amounts.ts";
import type { Recommendation, Sizing } from "../../shared/right-sizing/records.ts";
import { paint, plain, table } from "../terminal/text.ts";

/** One resource of one container of one workload. */
export interface Row extends Sizing, Pick<Recommendation, "namespace" | "kind" | "name"> {
  readonly container: string;
  readonly resource: ResourceName;
  readonly fit: Fit;
}

const FITS: Readonly<Record<Fit, string>> = {
  starved: paint.red("under, tenfold"),
  under: paint.red("under"),
  unset: paint.yellow("no request"),
  ok: paint.green("ok"),
  over: paint.yellow("over"),
  unknown: paint.dim("too little data"),
};

export function rowsOf(recommendations: readonly Recommendation[]): Row[] {
  return recommendations.flatMap(({ namespace, kind, name, containers }) =>
    containers.flatMap((container) =>
      RESOURCES.map((resource) => {
        const sizing = container[resource] ?? {};
        return { namespace, kind, name, container: container.name, resource, ...sizing, fit: fitOf(sizing) };
      }),
    ),
  );
}

export function recommendationTable(rows: readonly Row[]): string[] {
  const count = (...fits: Fit[]): number => rows.filter(({ fit }) => fits.includes(fit)).length;
  const lines = table(
    ["NAMESPACE", "WORKLOAD", "CONTAINER", "RESOURCE", "REQUESTED", "USED", "RECOMMENDED", "FIT"],
    rows.map(({ namespace, kind, name, container, resource, requested, used, recommended, fit, oomKilled }) => [
      ...[namespace, `${kind}/${name}`, container, resource, requested, used, recommended].map((cell) =>
        plain(cell ?? "-"),
      ),
      FITS[fit] + (oomKilled ? paint.red(", OOM-killed") : ""),
    ]),
  );
  const summary = `${count("starved", "under")} under-sized, ${count("unset")} with no request, ${count("over")} over-sized, ${count("ok")} ok, ${count("unknown")} with too little data`;
  return [...lines, "", summary];
}
