import { refuse } from "../../errors.ts";
import { type VerificationSpec } from "./spec.ts";
import { sourceTitle } from "./trigger.ts";

/** A commit, a tag, a version or a digest. It has no quote, bracket, space or slash with which to leave its place. */
const PLAIN_WORD = /^[A-Za-z0-9][\w.+:-]{0,252}$/;

/** Each declared argument's value. Throws `InvalidInput` for one that has none. */
export function argumentsOf({ args = [], trigger }: VerificationSpec): ReadonlyMap<string, string> {
  const supplied = new Map(Object.entries(trigger?.args ?? {}));
  return new Map(
    args.map(({ name, value }, index) => {
      const path = ["spec", "args", index];
      const foreign = supplied.get(name);
      // Whoever can write one Stage chooses this text, and it goes into queries and conditions of other namespaces.
      if (trigger && foreign !== undefined && !PLAIN_WORD.test(foreign))
        refuse(path, `the ${name} of ${sourceTitle(trigger.source)} is not just letters, digits and . _ + : -`);
      return [name, foreign ?? value ?? refuse(path, `args.${name} has no value`)];
    }),
  );
}
