import { InvalidInput } from "../../../shared/errors.ts";
import type { Refusal } from "../../../shared/kinds/drill.ts";
import { suggestion } from "../../../shared/parse.ts";
import { groupsOf, type Group } from "../groups.ts";
import { guardAnalyses } from "../guard-analyses.ts";
import { readLease } from "../lease.ts";
import { windowRefusal } from "../rules/windows.ts";
import type { Site } from "../site.ts";
import { pickCandidate, type Candidate } from "./candidates.ts";
import { activityRefusals, leaseRefusals, type Asker } from "./cluster.ts";
import { surveyOf, surveyRefusals } from "./survey.ts";

/** A group that has opted in, or why there is none of this name. */
export async function findGroup(name: string, site: Site): Promise<Group | Refusal[]> {
  const groups = await groupsOf(site);
  const group = groups.find((candidate) => candidate.name === name);
  if (group) return "skipped" in group.schedule ? [group.schedule.skipped] : group;
  const hint = suggestion(
    name,
    groups.map((candidate) => candidate.name),
  );
  return [{ check: "group", message: `no group "${name}" has opted in.${hint}` }];
}

/** The checks that are the same for every group. */
export async function checkCluster(site: Site, asker: Asker): Promise<Refusal[]> {
  const now = site.context.now();
  const closed = windowRefusal(site.chaos, now);
  return [
    ...(closed ? [closed] : []),
    ...leaseRefusals(await readLease(site.cluster), site.chaos, now, asker.holder),
    ...(await activityRefusals(site, asker)),
  ];
}

interface Choice {
  /** Makes the choice among the nodes that can be taken. */
  readonly seed: string;
  /** The UID of the only node to consider, when the checks are repeated. */
  readonly only?: string;
}

/** The checks of one group, which end in a node that can be taken. */
export async function checkGroup(
  group: Group,
  site: Site,
  { seed, only }: Choice,
): Promise<(Candidate & { readonly groupSize: number }) | Refusal[]> {
  const survey = await surveyOf(group.pool, site);
  const refusals = [...surveyRefusals(survey), ...(await guardRefusals(group, site))];
  if (refusals.length > 0) return refusals;
  const members = survey.members.filter(({ node }) => only === undefined || node.uid === only);
  if (members.length === 0) return [{ check: "whole", message: "the chosen node has left the group" }];
  const picked = await pickCandidate(members, seed, site);
  return Array.isArray(picked) ? picked : { ...picked, groupSize: survey.members.length };
}

async function guardRefusals({ guard }: Group, site: Site): Promise<Refusal[]> {
  try {
    await guardAnalyses(guard, site);
    return [];
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return [{ check: "guard", message: error.message }];
  }
}
