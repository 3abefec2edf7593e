import { describe, expect, it } from "vitest";
import { apiClient } from "../../cli/api-client.ts";
import { findRun } from "../../cli/find-run.ts";
import { runObject } from "../../shared/kinds/run-object.ts";

const VERIFICATION = "prod/-/Verification/checkout/1";
const CHILD = "prod/shop/AnalysisRun/checkout/2";

/** Looks among runs that are listed newest first, one on each page. Each is its id, and perhaps its parent's. */
function find(...runs: [id: string, parent?: string][]) {
  const api = apiClient(async ({ query }) => {
    const index = Number(query?.continue ?? 0);
    const [id, parent]: any = runs[index];
    const items = [runObject({ id, parent, createdAt: 0, status: { phase: "Failed" } }, "v1")];
    return { status: 200, body: { items, metadata: index + 1 < runs.length ? { continue: `${index + 1}` } : {} } };
  });
  return findRun(api, "checkout", {});
}

describe("a run's name", () => {
  it("means the root run, and not its newer child of the same name", async () => {
    expect(await find([CHILD, VERIFICATION], [VERIFICATION])).toBe(VERIFICATION);
  });

  it("means the newest of its runs", async () => {
    expect(await find([`${VERIFICATION}0`], [VERIFICATION])).toBe(`${VERIFICATION}0`);
  });

  it("means a child if no root run has it", async () => {
    expect(await find([CHILD, VERIFICATION], [`${CHILD}0`, `${VERIFICATION}0`])).toBe(CHILD);
  });

  it.each([CHILD, VERIFICATION.replace("prod", "staging")])("is refused if it may also mean %s", async (other) => {
    await expect(find([other], [VERIFICATION], [`${VERIFICATION}0`])).rejects.toThrow(
      new RegExp(`may mean 2 runs.*--kind.*\n +${other} .*\n +${VERIFICATION} \\(Failed\\)$`),
    );
  });

  it("is refused if two steps of one Verification have it", async () => {
    await expect(find([CHILD, VERIFICATION], [`${CHILD}0`, VERIFICATION])).rejects.toThrow("may mean 2 runs");
  });
});
