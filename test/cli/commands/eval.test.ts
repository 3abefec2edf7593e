import { afterEach, describe, expect, it, vi } from "vitest";
import { evalCommand } from "../../../cli/commands/eval.ts";
import { exitCode } from "../../../cli/exit.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";

async function run(...args: string[]) {
  const written = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    vi.spyOn(process[name], "write").mockImplementation((text) => Boolean((written[name] += String(text))));
  }
  await evalCommand().exitOverride().parseAsync(args, { from: "user" });
  return { ...written, code: exitCode() };
}

afterEach(() => vi.restoreAllMocks());

describe("podless eval", () => {
  it("prints true and exits 0, or prints false and exits 1", async () => {
    expect(await run("result[0] > 1", "--result", "[2]")).toEqual({ stdout: "true\n", stderr: "", code: 0 });
    expect(await run("result > 1", "--result", "-2")).toEqual({
      stdout: "false\n",
      stderr: "it was -2, and needs result > 1\n",
      code: 1,
    });
  });

  it("exits 4 and points at the fault when the condition cannot be evaluated", async () => {
    const { stdout, stderr, code } = await run("result >= 0", "--result", "[2]");
    expect({ stdout, code }).toEqual({ stdout: "", code: 4 });
    expect(stderr).toContain("use result[0]");
    expect(stderr).toContain("\n  result >= 0\n         ^\n");
  });

  it("prints a value or an error as JSON", async () => {
    const [good, bad] = [await run("result", "--result=true", "-ojson"), await run("1 > x", "--result=1", "-ojson")];
    expect(JSON.parse(good.stdout)).toEqual({ condition: "result", value: true });
    expect(JSON.parse(bad.stdout)).toEqual({ condition: "1 > x", error: "unknown name x", offset: 4 });
    expect(bad.code).toBe(4);
  });

  it("reads NaN and infinities, bare or wrapped, but not inside strings", async () => {
    const result = '[NaN, +Inf, -Inf, {"$float": "NaN"}, {"$float": "-Inf"}, "a \\" NaN"]';
    const condition = `string(result) == '[NaN +Inf -Inf NaN -Inf a " NaN]' && isNaN(result[3])`;
    expect((await run(condition, "--result", result)).code).toBe(0);
  });

  it("types a list as the provider would", async () => {
    expect((await run("result[0] != 'x'", "--result", "[1]")).code).toBe(0);
    expect((await run("result[0] != 'x'", "--result", "[1]", "--shape", "floats")).code).toBe(4);
  });

  it("keeps control characters from the terminal", async () => {
    expect((await run("'\x1b[2J' > 1", "--result", "1")).stderr).not.toContain("\x1b");
  });

  it.each([["ok"], [""], ["[1,"], ['{"$float": "1"}'], ['["a"]', "--shape", "floats"]])(
    "refuses the result %j as bad input",
    async (...args) => {
      await expect(run("true", "--result", ...args)).rejects.toThrow(InvalidInput);
    },
  );
});
