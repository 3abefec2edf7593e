import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  lintExperiments,
  lintRun,
  lintTemplate,
  problemFinding,
  RULES,
  type Finding,
} from "../../../functions/analysis/index.ts";
import { InvalidInput, pathText } from "../../../shared/base/errors.ts";
import { INSTANCE_LABEL, parseRunSpec, parseTemplateSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import { templateTitle, type Template, type TemplateLookup } from "../../../shared/kinds/analysis-run/templates.ts";
import { MAX_FILE_BYTES, type Document } from "../../../shared/manifests/documents.ts";
import { InvalidFile, type Position } from "../../../shared/manifests/located.ts";
import type { Wanted } from "../../../shared/manifests/named-files.ts";
import { readDocuments } from "../../read-documents.ts";
import { note } from "../../terminal/output.ts";
import { refOf } from "../analyze/choose.ts";
import { ANALYSES, sortDocuments, type AnalysisFile } from "../analyze/files.ts";
import { withField } from "../analyze/prepared.ts";

export interface PlacedFinding extends Omit<Finding, "path">, Position {
  readonly severity: "error" | "warning";
  /** As in `spec.metrics[0].count`. */
  readonly field: string;
}

const LINTED: Wanted = {
  ...ANALYSES,
  uses: (document) => ANALYSES.uses(document) || lintExperiments(document.value).length > 0,
  amongOthers: true,
};

/** Every finding in these files and folders, in order of place. One bad file or document does not hide the others. */
export async function lintPaths(paths: readonly string[]): Promise<{ findings: PlacedFinding[]; analyses: number }> {
  const findings: PlacedFinding[] = [];
  const add = (position: Position, { path, rule, message, remedy }: Finding): number =>
    findings.push({
      ...position,
      severity: RULES[rule].severity,
      rule,
      field: pathText(path),
      message: withField(path, message),
      remedy,
    });

  /** What `work` gives, unless it finds the input wrong, which is then reported. */
  async function reporting<Result>(
    document: Document | undefined,
    work: () => Result | Promise<Result>,
  ): Promise<Result[]> {
    try {
      return [await work()];
    } catch (error) {
      const as = document ? problemFinding : unreadable;
      if (error instanceof InvalidFile) for (const problem of error.problems) add(problem.position, as(problem));
      else if (error instanceof InvalidInput && document)
        for (const problem of error.problems) add(document.locate(problem.path), as(problem));
      else throw error;
      return [];
    }
  }

  const runs: AnalysisFile[] = [];
  const templates: (Template & { document: Document })[] = [];
  let analyses = 0;
  for (const file of new Set(paths.flatMap(filesNamedBy))) {
    const documents = (await reporting(undefined, () => readDocuments([file], LINTED))).flat();
    // A Secret in a repository is usually encrypted, and no rule needs its value.
    for (const document of documents.filter(({ kind }) => kind !== "Secret")) {
      await reporting(document, () => {
        const ofExperiments = lintExperiments(document.value);
        for (const finding of ofExperiments) add(document.locate(finding.path), finding);
        if (ofExperiments.length > 0) analyses++;
        const sorted = sortDocuments([document]);
        analyses += sorted.runs.length + sorted.templates.length;
        runs.push(...sorted.runs);
        for (const found of sorted.templates) {
          templates.push({
            ...refOf(found),
            spec: parseTemplateSpec(found.spec),
            annotations: found.metadata.annotations ?? undefined,
            document,
          });
        }
      });
    }
  }

  const check = async (document: Document, work: () => Promise<Finding[]>): Promise<void> => {
    for (const finding of (await reporting(document, work)).flat()) add(document.locate(finding.path), finding);
  };
  for (const { document, spec, metadata } of runs) {
    await check(document, () => lintRun({ spec: parseRunSpec(spec), annotations: metadata.annotations ?? undefined }));
  }
  for (const template of templates)
    await check(template.document, () => lintTemplate(template, beside(template.document, templates)));

  findings.sort((a, b) => (a.file === b.file ? a.line - b.line || a.column - b.column : a.file < b.file ? -1 : 1));
  return { findings, analyses };
}

function unreadable({ path, message }: Pick<Finding, "path" | "message">): Finding {
  return {
    rule: "unreadable",
    path,
    message,
    remedy: "Mend the file. If it is a chart's template, lint what helm template prints.",
  };
}

/** Only within a folder: a template of the same name elsewhere is most likely another team's, or another environment's. */
function beside(document: Document, templates: readonly (Template & { document: Document })[]): TemplateLookup {
  const folderOf = (other: Document): string => dirname(other.locate([]).file);
  return (ref) =>
    Promise.resolve(
      templates.find(
        (other) => templateTitle(other) === templateTitle(ref) && folderOf(other.document) === folderOf(document),
      ),
    );
}

function filesNamedBy(path: string): string[] {
  const files = filesAt(path);
  if (files.length === 0) note(`${path}  warning: there is no ${ANALYSES.what} in this folder`);
  return files;
}

function filesAt(path: string): string[] {
  if (path === "-" || !statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  return readdirSync(path, { withFileTypes: true }).flatMap((entry) => {
    const inner = join(path, entry.name);
    if (entry.isDirectory()) return entry.name === ".git" || entry.name === "node_modules" ? [] : filesAt(inner);
    return /\.(?:ya?ml|json)$/i.test(entry.name) && mayHoldAnalysis(inner) ? [inner] : [];
  });
}

/** A folder also has charts and other files that are no YAML of ours, and that nobody asked about. */
function mayHoldAnalysis(file: string): boolean {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > 16 * MAX_FILE_BYTES) return false;
  // Without its zeros, UTF-16 reads as ASCII.
  const text = readFileSync(file, "latin1").replaceAll("\0", "");
  if (text.includes(INSTANCE_LABEL) && /experiment/i.test(text)) return true;
  return /kind["']?\s{0,40}:\s{0,40}["']?(?:cluster)?ana?l[yi]/i.test(text);
}
