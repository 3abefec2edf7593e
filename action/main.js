// GitHub checks the action out with nothing installed, so this builds podless before it loads anything else.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

const root = new URL("..", import.meta.url);
if (!existsSync(new URL("dist/cli/podless.js", root))) {
  console.log("::group::Building podless");
  execSync("node scripts/install-if-needed.js && npm run --silent build -- cli", { cwd: root, stdio: "inherit" });
  console.log("::endgroup::");
}
await (await import("./steps.ts")).main();
