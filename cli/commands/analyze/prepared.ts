import { InvalidInput, pathText, type Path, type Problem } from "../../../shared/base/errors.ts";
import { InvalidFile, placeText, type Position } from "../../../shared/manifests/located.ts";
import { isSupplied } from "../../../shared/kinds/analysis-run/arguments.ts";
import type { Analysis } from "../../../shared/kinds/analysis-run/plan.ts";
import type { Argument } from "../../../shared/kinds/analysis-run/spec.ts";
import type { Placement } from "../../../shared/kinds/kind.ts";
import { suggestion } from "../../../shared/base/validation.ts";

/** A place in a file, or the title of a template that came from the cluster. */
export type Locate = (path: Path) => Position | string;

/** A valid analysis that `analyze` is about to run, with a way to find where each part of it was written. */
export interface PreparedAnalysis extends Analysis {
  readonly name: string;
  readonly placement: Placement;
  readonly labels?: Readonly<Record<string, string>>;
  readonly whereIs: Locate;
}

/** Combines the problems into one error, each with its position. */
export function locatedError(problems: readonly Problem[], whereIs: Locate): Error {
  const inFiles = problems.flatMap(({ path, message }) => {
    const position = whereIs(path);
    // The line says where, and in a merged spec the path is not the file's.
    return typeof position === "string" ? [] : { position, path: [], message: withField(path, message) };
  });
  if (inFiles.length === problems.length) return new InvalidFile(inFiles);
  const lines = problems.map(({ path, message }) => `${placeText(whereIs(path))}: ${withField(path, message)}`);
  return new InvalidInput(lines.map((message) => ({ path: [], message })));
}

/** Some messages, such as "is required", are the rest of a sentence about their field. */
export function withField(path: Path, message: string): string {
  return /^(is|must|has|unknown) /.test(message) && path.length > 0 ? `${pathText(path)}: ${message}` : message;
}

/** Runs `check`, and gives any `InvalidInput` from it its places. */
export function locatedIn<Result>(whereIs: Locate, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    throw error instanceof InvalidInput ? locatedError(error.problems, whereIs) : error;
  }
}

/** Every `--arg` must be declared, since a mistyped one would leave a default in force. */
export function requireDeclared(given: readonly Argument[], declared: readonly Argument[], remedy?: string): void {
  const names = [...new Set(declared.map(({ name }) => name))];
  const stray = given.find(({ name }) => !names.includes(name));
  if (!stray) return;
  const known = names.length > 0 ? ` Those that are: ${names.join(", ")}.` : "";
  const hint = suggestion(stray.name, names) || (remedy ?? known);
  throw new InvalidInput(`--arg ${stray.name}: no argument of this name is declared.${hint}`);
}

/** Every `--arg` must be declared, and every declared argument must have a value. */
export function checkArguments(
  given: readonly Argument[],
  declarers: readonly { readonly args?: readonly Argument[]; readonly whereIs: Locate }[],
): void {
  const declared = declarers.flatMap(({ args = [] }) => args);
  requireDeclared(given, declared);
  const filled = new Set([...given, ...declared].filter(isSupplied).map(({ name }) => name));
  for (const { args = [], whereIs } of declarers) {
    const unfilled = args.flatMap(({ name }, index) =>
      filled.has(name)
        ? []
        : { path: ["spec", "args", index], message: `args.${name} was not resolved. Give it with --arg ${name}=VALUE` },
    );
    if (unfilled.length > 0) throw locatedError(unfilled, whereIs);
  }
}
