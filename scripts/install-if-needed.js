// Lets `npm start` and `npm test` work on a fresh clone. Plain JavaScript, since nothing is installed yet.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const packagesIn = (path) => {
  const file = new URL(path, root);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")).packages : {};
};

const installed = packagesIn("node_modules/.package-lock.json");
const outdated = Object.entries(packagesIn("package-lock.json")).some(
  ([path, { version, optional }]) => path !== "" && !optional && installed[path]?.version !== version,
);
if (outdated) {
  // No package needs its script, and ours would build more than the caller wants.
  const { status } = spawnSync("npm ci --include=dev --ignore-scripts", { cwd: root, stdio: "inherit", shell: true });
  process.exit(status ?? 1);
}
