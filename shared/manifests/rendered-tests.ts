import { dirname, isAbsolute, join } from "node:path";
import { InvalidInput, refuse, type Path } from "../base/errors.ts";
import { isObject } from "../base/json.ts";
import { isTestHook } from "../helm/hook.ts";
import { listSteps, mapSteps, type VerificationSpec } from "../kinds/verification/spec.ts";
import { readFileDocuments, type Document } from "./documents.ts";
import { located } from "./located.ts";
import { checkNamedFile, type Wanted } from "./named-files.ts";

const TEST_HOOKS: Wanted = { what: "test hook", uses: ({ value }) => isTestHook(value), madeBy: "helm template" };

/** Reads each `helmTest` step's `files`, which are relative to the Verification's own, into its `manifests`. */
export function withRenderedTests(spec: VerificationSpec, document: Document): VerificationSpec {
  const folder = dirname(document.locate([]).file);
  const paths = new Map(listSteps(spec).map(({ step, path }) => [step, path]));
  return mapSteps(spec, (step) => {
    if (!step.helmTest?.files) return step;
    const { files, manifests = [], ...fields } = step.helmTest;
    const hooks = files.flatMap((file, index) => {
      const at = [...(paths.get(step) ?? []), "helmTest", "files", index];
      return located(document, () => readTestHooks(isAbsolute(file) ? file : join(folder, file), at));
    });
    return { ...step, helmTest: { ...fields, manifests: [...manifests, ...hooks] } };
  });
}

/** The rest of the chart goes no further than this process. */
function readTestHooks(file: string, at: Path): Record<string, unknown>[] {
  try {
    const documents = readFileDocuments(file, TEST_HOOKS.uses);
    checkNamedFile(file, documents, TEST_HOOKS);
    return documents
      .map(({ value }) => value)
      .filter(isObject)
      .filter(isTestHook);
  } catch (error) {
    if (error instanceof InvalidInput) refuse(at, error.message);
    throw error;
  }
}
