import type { Expectation } from "../../../shared/kargo/stage.ts";
import {
  HEALTH_STATES,
  NO_HEALTH,
  type ApplicationState,
  type Health,
  type HealthState,
  type Judgement,
} from "../../../shared/kinds/stage-health/status.ts";
import { truncate } from "../../../shared/text.ts";
import { revisionsOf, type Application } from "./application.ts";
import { findingsOf, LONGEST_QUOTE, wantedRevisions, type Finding } from "./judge-application.ts";
import type { Subject } from "./subject.ts";

const MOST_ISSUES = 50;
const LONGEST_ISSUE = 800;

/** An Application, or why it cannot be had, as a clause that follows its name. */
export type Sighting = Application | string;

export const NOT_FOUND = "was not found";

/** The verdict on a subject, from its Applications as they were read. */
export function judge(subject: Subject, sight: (expectation: Expectation) => Sighting): Judgement {
  const { standing, holding, title } = subject;
  const freight = holding && { id: holding.id, names: holding.freight.map(({ name }) => name) };
  if (standing.is !== "promoted") {
    const { reason } = standing;
    const issue = truncate(
      `${title} ${standing.is === "unsettled" ? "cannot be judged" : "has no health"}: ${standing.why}`,
      LONGEST_ISSUE,
    );
    const health = standing.is === "unsettled" ? ({ status: "Unknown", issues: [issue] } as const) : undefined;
    return { health, reason, message: `${health?.status ?? NO_HEALTH}: ${issue}`, freight, applications: [] };
  }

  const judged = standing.applications.map((expectation) => judgeOne(expectation, sight(expectation)));
  const applications = judged.map(({ state }) => state);
  const findings = [
    ...standing.issues.map((clause): Finding => ({ state: "Unknown", clause })),
    ...judged.flatMap((each) => each.findings),
  ].sort((a, b) => severity(b.state) - severity(a.state));
  const status = worst(findings);
  const issues = findings.slice(0, MOST_ISSUES).map(({ clause }) => truncate(clause, LONGEST_ISSUE));
  const more = findings.length > 1 ? ` (and ${findings.length - 1} more)` : "";
  return {
    health: { status, ...(issues.length > 0 && { issues }), ...kargoDetail(subject, applications) },
    reason: status,
    message: `${status}: ${issues[0] ?? allWell(applications)}${more}`,
    freight,
    applications,
  };
}

function judgeOne(expectation: Expectation, sighting: Sighting): { state: ApplicationState; findings: Finding[] } {
  const { namespace, name, wants } = expectation;
  const application = typeof sighting === "string" ? undefined : sighting;
  const findings: Finding[] =
    typeof sighting === "string" ? [{ state: "Unknown", clause: sighting }] : findingsOf(sighting, wants);
  const { health, sync } = application?.status ?? {};
  const state = {
    namespace,
    name,
    status: worst(findings),
    health: {
      status: known(health?.status),
      message: health?.message ? truncate(health.message, LONGEST_QUOTE) : undefined,
    },
    sync: {
      status: known(sync?.status),
      ...(sync?.revision && { revision: sync.revision }),
      ...(sync?.revisions.length && { revisions: sync.revisions }),
    },
    wanted: wantedRevisions(application, wants),
    actual: sync ? revisionsOf(sync) : [],
  };
  const title = `Application "${name}" in namespace "${namespace}"`;
  return { state, findings: findings.map((finding) => ({ ...finding, clause: `${title} ${finding.clause}` })) };
}

function kargoDetail(
  { era }: Subject,
  applications: readonly ApplicationState[],
): Pick<Health, "output" | "argoCDApps"> {
  if (applications.length === 0) return {};
  if (era === "legacy") {
    const argoCDApps = applications.map(({ namespace, name, health, sync }) => {
      return { namespace, name, healthStatus: health, syncStatus: sync };
    });
    return { argoCDApps };
  }
  const applicationStatuses = applications.map(({ namespace, name, health, sync }) => {
    return { Namespace: namespace, Name: name, health, sync };
  });
  return { output: [{ applicationStatuses }] };
}

function allWell(applications: readonly ApplicationState[]): string {
  const [first, ...others] = applications;
  if (!first) return "the last Promotion succeeded, and left no Application to check";
  return others.length === 0
    ? `Application "${first.name}" is healthy`
    : `all ${applications.length} Applications are healthy`;
}

function known(status = ""): string {
  return truncate(status, 40) || "Unknown";
}

function severity(state: HealthState): number {
  return HEALTH_STATES.indexOf(state);
}

function worst(findings: readonly Finding[]): HealthState {
  return HEALTH_STATES.findLast((candidate) => findings.some(({ state }) => state === candidate)) ?? "Healthy";
}
