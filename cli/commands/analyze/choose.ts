import { positionText, refuseAt } from "../../../shared/files/located.ts";
import type { Argument } from "../../../shared/kinds/analysis-run/spec.ts";
import type { Session } from "../../session.ts";
import type { Files } from "./files.ts";
import { fromRun } from "./from-run.ts";
import { fromTemplates } from "./from-templates.ts";
import type { PreparedAnalysis } from "./subject.ts";

export interface AnalysisChoice {
  readonly template?: readonly string[];
  readonly arg?: readonly Argument[];
}

/** Running only some of what the files hold would pass a release on part of its checks, so that takes a flag. */
export async function chooseAnalysis(
  { runs, templates }: Files,
  options: AnalysisChoice,
  session: Pick<Session, "place" | "cluster">,
): Promise<PreparedAnalysis> {
  const { template: names = [], arg: given = [] } = options;
  const [run, ...otherRuns] = runs;
  if (!run || names.length > 0) return fromTemplates(templates, names, given, session);
  const [other] = [...otherRuns, ...templates];
  if (other) {
    const first = positionText(run.document.locate(["kind"]));
    const message = `this ${other.kind} cannot run together with the AnalysisRun at ${first}. Give one run, or templates`;
    refuseAt(other.document, ["kind"], templates.length > 0 ? `${message}, or choose with --template` : message);
  }
  return fromRun(run, given, session);
}
