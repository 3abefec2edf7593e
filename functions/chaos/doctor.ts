import { counted } from "../../shared/base/text.ts";
import { bulletList } from "../../shared/controller/doctor/check.ts";
import type { CheckContext, CheckResult } from "../../shared/engine/reconciler.ts";
import type { Refusal } from "../../shared/kinds/drill/status.ts";
import type { Cluster } from "../../shared/kubernetes/cluster.ts";
import type { ChaosCluster } from "./context.ts";
import { fetchMarks, hasSlot, lockedFor, readLease } from "./lock.ts";
import { fetchPlan, type GroupPlan } from "./plan.ts";
import { firstFew } from "./rules/refusals.ts";
import { HORIZON_DAYS } from "./rules/schedule.ts";

/** The checks that fail because of the configuration, and so will not pass later. */
const CONFIGURATION_CHECKS: readonly Refusal["check"][] = ["group", "period", "guard"];

/** For `doctor`: whether a drill has left anything behind, and whether each group that has opted in can have one. */
export async function doctor(target: ChaosCluster): Promise<CheckResult[]> {
  const findings = [...(await checkLeftovers(target)), ...(await checkGroups(target))];
  const problems = findings.filter(({ outcome }) => outcome !== "ok");
  return (problems.length > 0 ? problems : findings).map((finding) => ({ ...finding, check: "chaos" }));
}

type Finding = Omit<CheckResult, "check">;

/** A pause is told only where nothing worse explains it, and a drill that is under way is no leftover. */
async function checkLeftovers({ cluster, context }: ChaosCluster): Promise<Finding[]> {
  const found = (await fetchStanding(cluster, context)).filter(({ outcome }) => outcome !== "ok");
  const isLocked = found.some(({ check }) => check === "locked");
  return found.filter(({ check }) => !isLocked || check !== "paused");
}

/** For `status`: the cordons, the lock and the pause. */
export async function standing(name: string, context: CheckContext): Promise<CheckResult[]> {
  return fetchStanding(await context.cluster(name), context);
}

async function fetchStanding(cluster: Cluster, { records }: CheckContext): Promise<CheckResult[]> {
  const marks = await fetchMarks(cluster);
  const lease = await readLease(cluster);
  const { holder, holderEnded, paused } = lease;
  const findings: CheckResult[] = [];
  const resume = `podless chaos resume --cluster ${cluster.name}`;
  const nodes = (ofHolder: boolean): string =>
    firstFew(marks.filter((mark) => (mark.holder === holder) === ofHolder).map(({ name }) => `node ${name}`));

  if (nodes(false)) {
    const message = `a drill that is no longer running has left its cordon or its mark on ${nodes(false)}`;
    findings.push({ check: "cordoned", outcome: "failed", message, remedy: `Run "${resume}".` });
  }
  const check = "locked";
  const held = `the lock is held${lockedFor(lease)} by ${holder ?? ""}${nodes(true) && `, with ${nodes(true)} cordoned`}`;
  if (holderEnded !== undefined) {
    const remedy = `Once the cluster has recovered, run "${resume}".`;
    findings.push({ check, outcome: "failed", message: `${held}. That drill has ended as ${holderEnded}`, remedy });
  } else if (holder !== undefined && !(await hasSlot(holder, records))) {
    const remedy = `If it is running elsewhere, wait for it. If its process has died, run "${resume} --unlock".`;
    findings.push({ check, outcome: "failed", message: `${held}. That drill is not running here`, remedy });
  } else if (holder !== undefined) {
    const remedy = `To call the drill off, run "podless chaos pause --cluster ${cluster.name}".`;
    findings.push({ check, outcome: "ok", message: held, remedy });
  }
  if (paused !== undefined)
    findings.push({
      check: "paused",
      outcome: "warning",
      message: `chaos is paused (${paused})`,
      remedy: `Run "${resume}".`,
    });
  return findings;
}

async function checkGroups(target: ChaosCluster): Promise<Finding[]> {
  const plans = (await fetchPlan(target)).filter(({ optedIn }) => optedIn);
  const lines = (reasonsOf: (plan: GroupPlan) => string[]): string[] =>
    plans.flatMap((plan) => reasonsOf(plan).map((reason) => `${plan.group}: ${reason}`));
  const refusedBy = ({ refusals }: GroupPlan, checks: readonly Refusal["check"][]): string[] =>
    refusals.filter(({ check }) => checks.includes(check)).map(({ message }) => message);

  const mistakes = lines((plan) => refusedBy(plan, CONFIGURATION_CHECKS));
  if (mistakes.length > 0)
    return [{ outcome: "failed", message: `some groups can never have a drill:${bulletList(mistakes)}` }];
  const doubts = lines((plan) => [
    ...refusedBy(plan, ["select"]),
    ...(plan.timeZone && !plan.nextRoll ? [`its schedule fires in no open window within ${HORIZON_DAYS} days`] : []),
  ]);
  if (doubts.length > 0)
    return [{ outcome: "warning", message: `some groups will have no drill:${bulletList(doubts)}` }];
  if (plans.length === 0)
    return [{ outcome: "warning", message: "no group has opted in", remedy: 'List one under "groups".' }];
  const mode = target.chaos.dryRun ? "dry runs" : "real drills";
  return [{ outcome: "ok", message: `${mode} in ${counted(plans.length, "group")}` }];
}
