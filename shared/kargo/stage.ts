import * as z from "zod";
import { truncate } from "../base/text.ts";
import { restoreSpellings } from "../base/spellings.ts";
import { listOf, parse } from "../base/validation.ts";
import { section, text } from "./fields.ts";
import { freightSchema, type Freight, type FreightCollection } from "./freight.ts";

const stageSchema = z.object({
  spec: section({
    promotionMechanisms: z
      .object({ argoCDAppUpdates: listOf(z.object({ appName: text, appNamespace: text })) })
      .nullish(),
    promotionTemplate: section({ spec: section({ steps: listOf(z.unknown()) }) }),
  }),
  status: section({
    currentFreight: freightSchema.nullish(),
    freightHistory: listOf(z.object({ id: text, items: z.record(z.string(), freightSchema).nullish() })),
    currentPromotion: z.object({ name: text }).nullish(),
    lastPromotion: z
      .object({
        name: text,
        freight: section({ name: text }),
        status: section({
          phase: text,
          healthChecks: listOf(z.object({ uses: text, config: z.unknown().optional() })),
        }),
      })
      .nullish(),
  }),
});

const argoCheckSchema = section({
  apps: listOf(z.object({ name: z.string().min(1), namespace: text, desiredRevisions: listOf(text) })),
});

type Fields = z.output<typeof stageSchema>;
type Promotion = NonNullable<Fields["status"]["lastPromotion"]>;

/** One Application that a Stage answers for. */
export interface ExpectedApplication {
  /** Empty for Argo CD's own namespace. */
  readonly namespace: string;
  readonly name: string;
  readonly wants:
    /** One for each source, in order, where "" is any. */
    | { readonly from: "promotion"; readonly revisions: readonly string[] }
    /** Whatever the Freight holds for each source. */
    | { readonly from: "freight"; readonly freight: readonly Freight[] }
    /** What a user named, in any one source. */
    | { readonly from: "user"; readonly revision?: string };
}

export type StageState =
  /** The Stage has no health. `final` is true if no Promotion could change that. */
  | { readonly is: "without-health"; readonly reason: string; readonly why: string; readonly final: boolean }
  /** Any `applications` are only shown, and cannot make it healthy. */
  | {
      readonly is: "unsettled";
      readonly reason: string;
      readonly why: string;
      readonly applications?: readonly ExpectedApplication[];
    }
  /** `issues` are the checks that cannot be made. */
  | {
      readonly is: "promoted";
      readonly applications: readonly ExpectedApplication[];
      readonly issues: readonly string[];
    };

/** A Stage from any version of Kargo, reduced to the Applications and revisions that it expects. */
export interface Stage {
  /** `legacy` is before Kargo 1.0, with `promotionMechanisms`. */
  readonly era: "legacy" | "current";
  readonly state: StageState;
  readonly collection?: FreightCollection;
  /** The Freight that the last Promotion brought. */
  readonly promoted?: Freight;
  readonly promotion?: string;
}

/** Throws `InvalidInput` for a field of the wrong type. */
export function readStage(object: unknown): Stage {
  const fields = parse(stageSchema, object);
  const { lastPromotion } = fields.status;
  const collection = collectionOf(fields.status);
  const promoted =
    collection?.freight.find(({ name }) => name === lastPromotion?.freight.name) ?? collection?.freight[0];
  const common = { collection, promoted, promotion: lastPromotion?.name };
  return fields.spec.promotionMechanisms
    ? { ...common, era: "legacy", state: legacyState(fields, collection) }
    : { ...common, era: "current", state: currentState(fields, collection) };
}

function collectionOf({ freightHistory: [newest], currentFreight }: Fields["status"]): FreightCollection | undefined {
  if (newest) return { id: newest.id, freight: Object.values(newest.items ?? {}) };
  return currentFreight ? { id: currentFreight.name, freight: [currentFreight] } : undefined;
}

const NO_FREIGHT: StageState = {
  is: "without-health",
  reason: "NoFreight",
  why: "nothing has been promoted to it",
  final: false,
};

function legacyState({ spec, status }: Fields, collection: FreightCollection | undefined): StageState {
  const updates = spec.promotionMechanisms?.argoCDAppUpdates ?? [];
  if (updates.length === 0) {
    return { is: "without-health", reason: "NoApplications", why: "it has no argoCDAppUpdates", final: true };
  }
  if (status.currentPromotion) return underWay(status.currentPromotion);
  if (!collection) return NO_FREIGHT;
  const wants = { from: "freight", freight: collection.freight } as const;
  const applications = updates.map(({ appName, appNamespace }) => ({ name: appName, namespace: appNamespace, wants }));
  return { is: "promoted", applications, issues: [] };
}

function currentState({ spec, status }: Fields, collection: FreightCollection | undefined): StageState {
  if (spec.promotionTemplate.spec.steps.length === 0) {
    const why = "it is a control-flow Stage, with no promotion steps";
    return { is: "without-health", reason: "ControlFlow", why, final: true };
  }
  const { currentPromotion, lastPromotion: last } = status;
  if (currentPromotion) return underWay(currentPromotion);
  if (!last) return NO_FREIGHT;
  const phase = truncate(last.status.phase, 40);
  if (phase !== "Succeeded") {
    const why = `its last Promotion, "${last.name}", ${phase ? `is ${phase}` : "has no outcome"}`;
    return { is: "unsettled", reason: `LastPromotion${phase}`, why, applications: namedApplications(spec, last) };
  }
  // Otherwise the health checks of one Freight would be reported under the name of another.
  if (last.freight.name !== "" && !collection?.freight.some(({ name }) => name === last.freight.name)) {
    const why = `its history does not yet show the Freight of its last Promotion, "${last.name}"`;
    return { is: "unsettled", reason: "WaitingForHealthCheck", why };
  }
  return checksOf(last);
}

const updateStepSchema = z.object({ uses: z.literal("argocd-update"), config: argoCheckSchema });

/** The Applications of a Promotion that did not succeed: those that it reached, and those that the template names outright. */
function namedApplications({ promotionTemplate }: Fields["spec"], { status }: Promotion): ExpectedApplication[] {
  return [...status.healthChecks, ...promotionTemplate.spec.steps]
    .flatMap((step) => updateStepSchema.safeParse(step).data?.config.apps ?? [])
    .filter(({ name, namespace }) => !`${name}${namespace}`.includes("${{"))
    .map(({ name, namespace }) => ({ name, namespace, wants: { from: "promotion", revisions: [] } }));
}

function underWay({ name }: { name: string }): StageState {
  return { is: "unsettled", reason: "ActivePromotion", why: `Promotion "${name}" is under way` };
}

function checksOf({ status }: Promotion): StageState {
  const applications: ExpectedApplication[] = [];
  const issues: string[] = [];
  for (const [index, { uses, config }] of status.healthChecks.entries()) {
    restoreSpellings(argoCheckSchema, config);
    const { data } = argoCheckSchema.safeParse(config);
    if (uses !== "argocd-update") issues.push(`health check ${index + 1} uses "${uses}", which podless cannot run`);
    else if (!data) issues.push(`health check ${index + 1} has a config that is not a list of apps`);
    else {
      for (const { name, namespace, desiredRevisions } of data.apps)
        applications.push({ name, namespace, wants: { from: "promotion", revisions: desiredRevisions } });
    }
  }
  return { is: "promoted", applications, issues };
}
