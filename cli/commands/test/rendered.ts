import { hookOf } from "../../../functions/helm-test/rules/rendered.ts";
import { isTest } from "../../../functions/helm-test/rules/select.ts";
import { InvalidInput } from "../../../shared/errors.ts";
import { InvalidFile } from "../../../shared/files/located.ts";
import { isObject } from "../../../shared/json.ts";
import { releaseName } from "../../../shared/kinds/helm-test/spec.ts";
import { readDocuments } from "../../input/read-documents.ts";

interface Rendered {
  /** Its test hooks. The rest of the chart goes no further than this process. */
  readonly manifests: Readonly<Record<string, unknown>>[];
  /** As the chart's labels have it, so that its runs queue behind one another. */
  readonly release: string;
}

/** Reads what `helm template` printed. */
export async function readRendered(files: readonly string[]): Promise<Rendered> {
  // Helm may first print which chart it pulled from a registry, in lines that happen to be YAML.
  const objects = (await readDocuments(files)).filter(({ value }) => !(isObject(value) && "Pulled" in value));
  // When `helm template` fails in a pipe, this is all that we see of it.
  if (objects.length === 0)
    throw new InvalidInput(`there is no object in ${files.join(", ")}. Did helm template fail?`);
  const stray = objects.find(({ kind }) => kind === undefined);
  if (stray) {
    const message = "this has no kind. Is it the output of helm template?";
    throw new InvalidFile([{ position: stray.locate([]), path: [], message }]);
  }
  const values = objects.map(({ value }) => value).filter(isObject);
  const manifests = values.filter((value) => {
    const hook = hookOf(value);
    return hook !== undefined && isTest(hook);
  });
  return { manifests, release: [...manifests, ...values].map(instanceOf).find(Boolean) ?? "rendered" };
}

function instanceOf({ metadata }: Readonly<Record<string, unknown>>): string | undefined {
  const labels = isObject(metadata) && isObject(metadata.labels) ? metadata.labels : {};
  return releaseName.safeParse(labels["app.kubernetes.io/instance"]).data;
}
