import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { ROOT, scratchFolder } from "../../lab/folders.ts";

const { run: script } = parse(readFileSync(join(ROOT, "examples/github/revert.yaml"), "utf8")).jobs.revert.steps[1];

/** Real Git repositories, and a `gh` that keeps its one pull request in a file. */
function repository() {
  const folder = scratchFolder("revert");
  const [clone, pull] = [join(folder, "clone"), join(folder, "pull")];
  const env = { PATH: `${folder}:${process.env.PATH}`, HOME: folder };
  const gh = `#!/bin/sh\nif [ "$2" = create ]; then cat >> ${pull}; elif [ -e ${pull} ]; then echo 1; fi\n`;
  writeFileSync(join(folder, "gh"), gh, { mode: 0o755 });
  execFileSync("sh", ["-c", "git init -q --bare -b main origin; git clone -q origin clone"], {
    cwd: folder,
    env,
    stdio: "pipe",
  });
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: clone,
      env,
      stdio: "pipe",
    })
      .toString()
      .trim();
  function commit(image: string) {
    writeFileSync(join(clone, "image"), image);
    git("add", ".");
    git("commit", "-m", image);
    return git("rev-parse", "HEAD");
  }
  function dispatch(COMMIT: string) {
    git("switch", "main");
    const payload = { COMMIT, TITLE: "it failed", REASON: "$(touch ran) @acme/all", RUN: "prod/-/Verification/v/1" };
    return spawnSync("bash", ["-eo", "pipefail", "-c", script], { cwd: clone, env: { ...env, ...payload } }).status;
  }
  git("switch", "-C", "main");
  commit("v1");
  return { git, commit, dispatch, clone, pull };
}

describe("the revert workflow", () => {
  it.each(["a commit", "a merge"])("opens one pull request that undoes %s", (what) => {
    const { git, commit, dispatch, clone, pull } = repository();
    git("switch", "-c", "release");
    commit("v2");
    git("switch", "main");
    git("merge", what === "a merge" ? "--no-ff" : "--ff-only", "release");
    const bad = git("rev-parse", "HEAD");
    expect([dispatch(bad), dispatch(bad)]).toEqual([0, 0]);
    expect(git("show", `origin/podless/revert-${bad.slice(0, 12)}:image`)).toBe("v1");
    expect(readFileSync(pull, "utf8").match(/^ {4}\$\(touch ran\) @acme\/all$/gm)).toHaveLength(1);
    expect(existsSync(join(clone, "ran"))).toBe(false);
  });

  it("leaves alone a commit that was never merged, and refuses what is no commit", () => {
    const { git, commit, dispatch, pull } = repository();
    git("switch", "-c", "preview");
    expect([dispatch(commit("v2")), dispatch("main"), existsSync(pull)]).toEqual([0, 1, false]);
  });
});
