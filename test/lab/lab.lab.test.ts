import { mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import { afterEach, describe, expect, it, vi } from "vitest";
import { start } from "./child.ts";
import { eventually } from "./eventually.ts";
import { ROOT, scratchFolder } from "./folders.ts";
import { exclusively } from "./lock.ts";
import { freePort } from "./ports.ts";
import { lacks } from "./programs.ts";

describe("a child", () => {
  it("dies when the test that started it is killed", async () => {
    const port = await freePort();
    const server = `require("http").createServer((_, reply) => reply.end()).listen(${port}, "127.0.0.1")`;
    const script = `import { start } from "./test/lab/child.ts"; start(process.execPath, ["-e", ${JSON.stringify(server)}]);`;
    const test = start(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script], { cwd: ROOT });
    const call = () => fetch(`http://127.0.0.1:${port}`);
    await test.until(call);

    await test.stop("SIGKILL");
    await eventually(() => expect(call()).rejects.toThrow());
  });

  it("that ends early fails a wait at once, with its last words", async () => {
    await expect(start("sh", ["-c", "echo no such flag >&2; exit 3"]).printed(/ready/)).rejects.toThrow(
      /exit code 3:\nno such flag/,
    );
  });
});

describe("a lock", () => {
  it("admits one at a time, also after its holder was killed", async () => {
    const path = join(scratchFolder(), "lock");
    mkdirSync(path);
    utimesSync(path, 0, 0);
    const order: string[] = [];
    const work = async () => {
      order.push("in");
      await turn();
      order.push("out");
    };
    await Promise.all([1, 2, 3].map(() => exclusively(path, work)));
    expect(order.join(" ")).toBe("in out in out in out");
  });
});

describe("a program that cannot be installed", () => {
  const absent = { command: "absent", packages: ["absent-package"] };
  afterEach(() => {
    vi.unstubAllEnvs();
    vi.restoreAllMocks();
  });

  it("skips its suite, and says what to install", () => {
    vi.stubEnv("PATH", scratchFolder()).stubEnv("CI", "");
    const written = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    expect(lacks(absent)).toBe(true);
    expect(written.mock.calls[0]?.[0]).toMatch(/skipped: absent cannot be found.*micromamba.*absent-package/);
  });

  it("is a failure in CI", () => {
    vi.stubEnv("PATH", scratchFolder()).stubEnv("CI", "true");
    expect(() => lacks(absent)).toThrow("CI may skip no suite");
  });
});
