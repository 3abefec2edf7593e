import { describe, expect, it } from "vitest";
import { logEnding } from "../../../shared/controller/pod-logs.ts";
import { containersByBlame, podState } from "../../../shared/controller/pod-status.ts";

const spec = {
  initContainers: [{ name: "proxy", restartPolicy: "Always" }],
  containers: [{ name: "db" }, { name: "check" }],
};
const pod = (status: object): any => ({ metadata: { name: "p" }, spec, status });
const exited = (name: string, exitCode: number, more = {}) => ({ name, state: { terminated: { exitCode, ...more } } });
const waits = (name: string, reason: string, message?: string) => ({ name, state: { waiting: { reason, message } } });

describe("a Pod's reason", () => {
  it.each([
    [
      { conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message: "0/2 nodes" }] },
      "Unschedulable: 0/2 nodes",
    ],
    [
      {
        containerStatuses: [
          waits("db", "ContainerCreating"),
          waits("check", "CreateContainerConfigError", 'secret "x" not found'),
        ],
      },
      'CreateContainerConfigError: secret "x" not found',
    ],
    [
      { containerStatuses: [{ ...waits("check", "CrashLoopBackOff"), lastState: { terminated: { exitCode: 2 } } }] },
      "container check exited with code 2, and is being restarted",
    ],
    [
      { containerStatuses: [{ name: "db" }, exited("check", 1)] },
      "container check exited with code 1, but the Pod has not ended",
    ],
    [
      { phase: "Failed", initContainerStatuses: [exited("proxy", 137)], containerStatuses: [exited("check", 1)] },
      "container check exited with code 1",
    ],
    [
      {
        phase: "Failed",
        containerStatuses: [
          exited("check", 128, { reason: "StartError", message: '"curl": executable file not found' }),
        ],
      },
      'container check exited with code 128 (StartError): "curl": executable file not found',
    ],
    [
      { phase: "Failed", reason: "Evicted", message: "The node was low on memory. " },
      "Evicted: The node was low on memory.",
    ],
  ])("for %j is: %s", (status, reason) => {
    expect(podState(pod(status)).reason).toBe(reason);
  });

  it("blames the check before a sidecar that the kubelet killed", () => {
    const status = {
      initContainerStatuses: [exited("proxy", 137)],
      containerStatuses: [exited("db", 0), exited("check", 1)],
    };
    expect(containersByBlame(pod(status))).toEqual(["check", "proxy", "db"]);
  });
});

it.each([
  ["ok\n\u001b[31mFAIL: 502\u001b[0m\n\n", ". Its log ends: FAIL: 502"],
  ["", ". Its log is empty (no output)"],
  ["(no log: Forbidden)", ""],
])("the log %j is told as %j", (log, ending) => {
  expect(logEnding(log)).toBe(ending);
});
