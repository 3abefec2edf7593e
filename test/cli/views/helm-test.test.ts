import { expect, it } from "vitest";
import { helmTestView, helmTestViewWith } from "../../../cli/views/helm-test.ts";
import { timestamp } from "../../../shared/base/time.ts";

const hook = (name: string, phase?: string, more: object = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  name,
  phase,
  lastStarted: phase && timestamp(0),
  lastCompleted: phase && phase !== "Running" ? timestamp(2000) : undefined,
  logs: [{ pod: name, container: "c", text: "one\n::error::\u001b[2Jtwo\n" }],
  ...more,
});
const run = (phase: string, hooks: object[], more: object = {}): any => ({ status: { phase, hooks, ...more } });
const frame = (shown: any, view = helmTestView) => view.frame(shown, 5000, new Map());

it("shows each hook as it stands, and what a running one waits for", () => {
  expect(
    frame(run("Running", [hook("a", "Succeeded"), hook("b", "Running", { message: "ErrImagePull" }), hook("c")])),
  ).toEqual([
    "HOOK  KIND  PHASE      TIME",
    "a     Pod   Succeeded  2s",
    "b     Pod   Running    5s    ErrImagePull",
    "c     Pod   Pending",
  ]);
});

it("shows a failed hook's log as text, and the others' only if asked", () => {
  const failed = run("Failed", [
    hook("a", "Succeeded"),
    hook("b", "Failed"),
    hook("c", undefined, { logs: undefined }),
  ]);
  expect(frame(failed).slice(3)).toEqual([
    "c     Pod   not run",
    "",
    "Log of b, container c:",
    "│ one",
    "│ ::error::two",
  ]);
  expect(frame(failed, helmTestViewWith({ allLogs: true }))).toContain("Log of a, container c:");
});

it.each([
  ["no test Pod or Job ran", run("Successful", [])],
  ["no hook was a Pod or a Job", run("Successful", [hook("a", "Succeeded", { kind: "ConfigMap" })])],
  ["revision 3 is failed", run("Successful", [hook("a", "Succeeded")], { release: { version: 3, status: "failed" } })],
])("warns that %s", (words, passed) => {
  expect(frame(passed).at(-1)).toContain(`Warning: ${words}`);
});

it("tells a log only what has changed", () => {
  const before = run("Running", [hook("a", "Succeeded"), hook("b", "Running"), hook("c")]);
  const after = run("Running", [hook("a", "Succeeded"), hook("b", "Failed"), hook("c", "Running")]);
  expect(helmTestView.news(after, before)).toEqual(["Pod b: Failed after 2s", "Pod c: Running"]);
});
