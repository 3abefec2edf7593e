import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { InvalidInput, messageOf } from "../../shared/base/errors.ts";

/** Makes the file's folder if it must. Throws `InvalidInput` if it cannot write there. `what` is for that message. */
export function writeReport(what: string, file: string, text: string): void {
  // A flag that was given no name of its own takes the next word, and would overwrite the user's input.
  if (file === "-" || /\.(?:ya?ml|json)$/i.test(file))
    throw new InvalidInput(`${what} needs a file of its own, and "${file}" looks like an input`);
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } catch (error) {
    throw new InvalidInput(`cannot write ${what} ${file}: ${messageOf(error)}`, { cause: error });
  }
}
