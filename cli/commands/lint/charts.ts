import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseDocuments, type Document } from "../../../shared/manifests/documents.ts";
import { InvalidFile, type Position } from "../../../shared/manifests/located.ts";
import { ourDocuments, render, type Bundle } from "./rendering.ts";
import { roughText } from "./search.ts";

/**
 * The values files to render a chart with, each by itself: those for an environment, and those that chart-testing uses.
 * Where there are any, the defaults alone are often not meant to be installed.
 */
export function valuesFilesOf(chart: string): (string | undefined)[] {
  const matching = (folder: string, pattern: RegExp): string[] =>
    (existsSync(folder) ? readdirSync(folder) : [])
      .filter((name) => pattern.test(name))
      .map((name) => join(folder, name));
  const files = [...matching(chart, /^values[.-].+\.ya?ml$/), ...matching(join(chart, "ci"), /-values\.ya?ml$/)];
  return files.length > 0 ? files : [undefined];
}

/** Throws `NotRendered`, or `InvalidFile` if what Helm printed cannot be read. */
export async function renderChart(
  chart: string,
  values: string | undefined,
  uses: (document: Document) => boolean,
): Promise<Bundle> {
  const output = await render(["helm", "template", resolve(chart), ...(values ? ["--values", resolve(values)] : [])]);
  const documents = ourDocuments(output).flatMap((text) => {
    const file = join(chart, /^# Source: [^/]+\/(.+)/m.exec(text)?.[1] ?? "Chart.yaml");
    // A packaged dependency is someone else's.
    if (!existsSync(file)) return [];
    const inTemplate = positionsIn(roughText(file), text);
    try {
      return parseDocuments(Buffer.from(text), file, uses).map((document): Document => ({
        ...document,
        locate: (path) => inTemplate(document.locate(path)),
      }));
    } catch (error) {
      if (!(error instanceof InvalidFile)) throw error;
      throw new InvalidFile(error.problems.map((problem) => ({ ...problem, position: inTemplate(problem.position) })));
    }
  });
  return { documents, variant: values && `the values ${values}` };
}

/**
 * Helm keeps no line numbers. So a rendered line is taken to come from the template's line with the same key at the
 * same indentation, counting from the top of both. One that has none, as from `toYaml`, gets the nearest above it.
 */
function positionsIn(template: string, rendered: string): (position: Position) => Position {
  const keysOf = (text: string): (string | undefined)[] =>
    text.split("\n").map((line) => /^[ -]*[\w./-]+:/.exec(line)?.[0]);
  const [written, printed] = [keysOf(template), keysOf(rendered)];
  const kind = /^kind:.*/m.exec(rendered)?.[0];
  // A template may hold several objects.
  const kindAt = template.split("\n").findIndex((line) => line.trimEnd() === kind);
  return ({ file, line, column }) => {
    let at = Math.max(0, kindAt - 1) - 1;
    for (const key of printed.slice(0, line)) if (key) at = Math.max(at, written.indexOf(key, at + 1));
    return { file, line: Math.max(at, 0) + 1, column: written[at] === printed[line - 1] ? column : 1 };
  };
}
