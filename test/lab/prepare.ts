import { buildIfChanged } from "./build.ts";
import { scratchRoot } from "./folders.ts";
import { installPrograms } from "./programs.ts";

/** Runs once, before any `*.lab.test.ts`. */
export default async function prepare(): Promise<void> {
  // Made here, it is removed even if a worker is killed.
  scratchRoot();
  // dist/cdk is slow to build, and is left to the one test that needs it.
  await Promise.all([installPrograms(), buildIfChanged("cli"), buildIfChanged("functions")]);
}
