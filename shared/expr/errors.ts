/** An expression cannot be read, does not fit the types, or cannot be evaluated. Nothing else is thrown from here. */
export class ConditionError extends Error {
  override readonly name = "ConditionError";
  /** The offset in the expression's text of the part at fault. */
  at: number | undefined;

  constructor(message: string, at?: number) {
    super(message);
    this.at = at;
  }
}

/** For what expr has and we lack, so that nobody looks for a mistake of their own. */
export function unsupported(what: string, at?: number): ConditionError {
  return new ConditionError(`${what} is not supported by podless`, at);
}

/** Adds the offset to an error, unless a smaller part of the expression has already added one. */
export function withOffset(error: unknown, at: number): unknown {
  if (error instanceof ConditionError) error.at ??= at;
  return error;
}
