import { located } from "../../../shared/files/located.ts";
import { overrideArgument } from "../../../shared/kinds/analysis-run/arguments.ts";
import { analysisRunKind } from "../../../shared/kinds/analysis-run/kind.ts";
import { planMetrics } from "../../../shared/kinds/analysis-run/plan.ts";
import { parseRunSpec, type Argument } from "../../../shared/kinds/analysis-run/spec.ts";
import type { Session } from "../../session.ts";
import type { AnalysisFile } from "./files.ts";
import { checkArguments, locatedIn, type PreparedAnalysis } from "./subject.ts";

/** An AnalysisRun from a file, to be run afresh. Its `status` and `terminate` tell how an earlier run ended. */
export function fromRun(file: AnalysisFile, given: readonly Argument[], session: Pick<Session, "place">): PreparedAnalysis {
  const { name, metadata, document } = file;
  const whereIs: PreparedAnalysis["whereIs"] = (path) => document.locate(path);
  const { terminate: _, ...written } = located(document, () => parseRunSpec(file.spec));
  checkArguments(given, [{ args: written.args, whereIs }]);
  const spec = { ...written, args: written.args?.map((declared) => overrideArgument(declared, given)) };
  const analysis = { spec, annotations: metadata.annotations ?? undefined };
  locatedIn(whereIs, () => planMetrics(analysis));
  const placement = session.place(analysisRunKind, metadata.namespace);
  return { ...analysis, name, placement, labels: metadata.labels ?? undefined, whereIs };
}
