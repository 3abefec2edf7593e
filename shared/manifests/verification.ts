import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { InvalidInput, refuse, type Path } from "../base/errors.ts";
import type { Document } from "./documents.ts";
import { located, positionText, refuseAt } from "./located.ts";
import type { Wanted } from "./named-files.ts";
import { withRenderedTests } from "./rendered-tests.ts";
import { parse, suggestion } from "../base/validation.ts";
import { parseTemplateSpec } from "../kinds/analysis-run/spec.ts";
import { templateTitle } from "../kinds/analysis-run/templates.ts";
import { manifestSchema } from "../kinds/manifest.ts";
import { refOf } from "../kinds/verification/analysis.ts";
import { verificationKind } from "../kinds/verification/kind.ts";
import {
  listSteps,
  parseVerificationSpec,
  TEMPLATE_KINDS,
  templateSchema,
  type GivenTemplate,
  type VerificationSpec,
} from "../kinds/verification/spec.ts";

const KINDS: readonly string[] = [verificationKind.name, ...TEMPLATE_KINDS];
const verificationManifest = manifestSchema.extend({ apiVersion: z.literal(verificationKind.apiVersion) });

/** What `checkKind` refuses counts as used, so that it gets to say what is wrong. */
export const VERIFICATION_FILES: Wanted = {
  what: "Verification, template or Secret",
  uses: ({ kind = "" }) => ["Secret", "AnalysisRun"].includes(kind) || suggestion(kind, KINDS) !== "",
};

/** A Verification from a user's files, with the templates that it needs from them in its spec. */
export interface WrittenVerification extends Pick<Document, "locate"> {
  readonly metadata: z.output<typeof manifestSchema>["metadata"];
  readonly spec: VerificationSpec;
  /** The templates in the files that no step names. */
  readonly unused: readonly FileTemplate[];
}

interface FileTemplate {
  readonly template: GivenTemplate;
  readonly document: Document;
}

/** Throws `InvalidFile`, or `InvalidInput` if there is no Verification. `files` names them all, for that message. */
export function verificationIn(documents: readonly Document[], files: readonly string[]): WrittenVerification {
  documents.forEach(checkKind);
  const [document, second] = documents.filter(({ kind }) => kind === verificationKind.name);
  if (!document) throw new InvalidInput(`there is no Verification in ${files.join(", ")}`);
  if (second) {
    const first = positionText(document.locate(["kind"]));
    refuseAt(second, ["kind"], `one Verification is run at a time, and another is at ${first}`);
  }
  const { metadata, spec: written } = located(document, () => parse(verificationManifest, document.value));
  const spec = withRenderedTests(
    located(document, () => parseVerificationSpec(written)),
    document,
  );

  const own = spec.templates ?? [];
  const inFiles = templatesOf(documents, own);
  const wanted = wantedTitles(spec, inFiles);
  const isWanted = ({ template }: FileTemplate): boolean => wanted.has(templateTitle(refOf(template)));
  const added = inFiles.filter(isWanted);
  const templates = [...own, ...added.map(({ template }) => template)];
  return {
    metadata,
    spec: templates.length > 0 ? { ...spec, templates } : spec,
    unused: inFiles.filter((each) => !isWanted(each)),
    locate(path: Path) {
      const [, field, index, ...rest] = path;
      const from = field === "templates" && typeof index === "number" ? added[index - own.length] : undefined;
      return from ? from.document.locate(rest) : document.locate(path);
    },
  };
}

/** Other kinds are passed over, but not one that somebody would expect to have been run. */
function checkKind(document: Document): void {
  const { kind = "" } = document;
  const hint = KINDS.includes(kind) ? "" : suggestion(kind, KINDS);
  located(document, () => {
    if (kind === "AnalysisRun") refuse(["kind"], "an AnalysisRun cannot be a step. Make it an AnalysisTemplate");
    if (kind === "") refuse(["kind"], `is required: one of ${KINDS.join(", ")}`);
    if (hint) refuse(["kind"], `unknown kind ${JSON.stringify(kind)}.${hint}`);
  });
}

/** A template may be given twice, as when files overlap, but not in two versions. */
function templatesOf(documents: readonly Document[], own: readonly GivenTemplate[]): FileTemplate[] {
  const known = new Map(own.map((template) => [templateTitle(refOf(template)), template]));
  return documents
    .filter(({ kind }) => TEMPLATE_KINDS.some((each) => each === kind))
    .flatMap((document) =>
      located(document, () => {
        const template = parse(templateSchema, document.value);
        const title = templateTitle(refOf(template));
        const earlier = known.get(title);
        if (earlier && !isDeepStrictEqual(earlier, template))
          refuse(["metadata", "name"], `a different ${title} has been given already`);
        known.set(title, template);
        return earlier ? [] : { template, document };
      }),
    );
}

/** The templates that the steps name, and those that the given ones among them name in turn. */
function wantedTitles(spec: VerificationSpec, inFiles: readonly FileTemplate[]): Set<string> {
  const byTitle = new Map(inFiles.map((each) => [templateTitle(refOf(each.template)), each]));
  const refs = [
    ...listSteps(spec).flatMap(({ step }) => step.analysis?.templates ?? []),
    ...(spec.templates ?? []).flatMap((own) => parseTemplateSpec(own.spec).templates ?? []),
  ];
  const titles = new Set(refs.map(templateTitle));
  // A Set's loop also visits what is added during it.
  for (const title of titles) {
    const found = byTitle.get(title);
    const inner = found && located(found.document, () => parseTemplateSpec(found.template.spec)).templates;
    for (const ref of inner ?? []) titles.add(templateTitle(ref));
  }
  return titles;
}
