/** Keys and indexes that lead from the root of a document to one value in it. */
export type Path = readonly (string | number)[];

export interface Problem {
  readonly path: Path;
  readonly message: string;
  /** Set for the problems that `lint` reports under a rule of their own. */
  readonly code?: "unknown-field" | "undeclared-argument";
}

/**
 * What a user gave us is wrong, and trying again will not help. The API answers 400 and the CLI exits 2.
 * Whoever knows the file that the input came from turns each path into a line.
 */
export class InvalidInput extends Error {
  override readonly name = "InvalidInput";
  readonly problems: readonly Problem[];

  constructor(problems: string | readonly Problem[], options?: ErrorOptions) {
    const list = typeof problems === "string" ? [{ path: [], message: problems }] : problems;
    super(list.map(problemText).join("\n"), options);
    this.problems = list;
  }
}

export function problemText({ path, message }: Problem): string {
  return path.length > 0 ? `${pathText(path)}: ${message}` : message;
}

/** Runs `check`, and puts `at` before the paths of any `InvalidInput` from it. */
export function within(at: Path, check: () => unknown): void {
  try {
    check();
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    throw new InvalidInput(error.problems.map((problem) => ({ ...problem, path: [...at, ...problem.path] })));
  }
}

/** What `check` finds wrong with its input. */
export function problemsOf(check: () => unknown): readonly Problem[] {
  try {
    check();
    return [];
  } catch (error) {
    if (error instanceof InvalidInput) return error.problems;
    throw error;
  }
}

export function refuse(path: Path, message: string): never {
  throw new InvalidInput([{ path, message }]);
}

/** As in `spec.metrics[0].name`. */
export function pathText(path: Path): string {
  return path.map((part, index) => (typeof part === "number" ? `[${part}]` : index === 0 ? part : `.${part}`)).join("");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}

/** The `code` of one of Node's errors, such as `ENOENT`, or "" if it has none. */
export function errorCode(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}
