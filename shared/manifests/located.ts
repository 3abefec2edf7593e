import { InvalidInput, problemText, refuse, type Path, type Problem } from "../base/errors.ts";

export interface Position {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

interface LocatedProblem extends Problem {
  readonly position: Position;
}

/** Bad input whose place in a file is known. Its message has a line for each problem. */
export class InvalidFile extends Error {
  override readonly name = "InvalidFile";
  readonly problems: readonly LocatedProblem[];

  constructor(problems: readonly LocatedProblem[], options?: ErrorOptions) {
    super(problems.map(locatedText).join("\n"), options);
    this.problems = problems;
  }
}

export function positionText({ file, line, column }: Position): string {
  return `${file}:${line}:${column}`;
}

export function locatedText(problem: LocatedProblem): string {
  return `${positionText(problem.position)}  ${problemText(problem)}`;
}

/** Runs `check`, and turns the paths of any `InvalidInput` from it into positions in the file. */
export function located<Result>(where: { locate(path: Path): Position }, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    throw new InvalidFile(
      error.problems.map((problem) => ({ ...problem, position: where.locate(problem.path) })),
      { cause: error },
    );
  }
}

/** Throws an `InvalidFile` with the position of `path`. */
export function refuseAt(where: { locate(path: Path): Position }, path: Path, message: string): never {
  return located(where, () => refuse(path, message));
}

/** A position, or the title of something that came from no file. */
export function placeText(place: Position | string): string {
  return typeof place === "string" ? place : positionText(place);
}
