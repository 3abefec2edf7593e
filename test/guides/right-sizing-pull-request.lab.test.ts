import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { DAY, MINUTE } from "../../shared/base/time.ts";
import { MI, seriesOf } from "../functions/recommender/history.ts";
import { succeed } from "../lab/child.ts";
import { ROOT, scratchFolder } from "../lab/folders.ts";
import { lacks } from "../lab/programs.ts";
import { startPrometheus } from "../lab/prometheus.ts";
import { openGuide } from "./guide.ts";

describe.skipIf(lacks("prometheus"))("right-sizing by pull request", () => {
  it("goes as its guide shows", async () => {
    const to = Math.floor(Date.now() / MINUTE) * MINUTE;
    const week = { from: to - 7.5 * DAY, to };
    const checkout = {
      owner: "ReplicaSet/checkout-5d8f7",
      // A quarter of an hour each day is three times as busy.
      cpu: (minute: number) => (minute % 1440 >= 600 && minute % 1440 < 615 ? 0.9 : 0.3),
      memory: () => 600 * MI,
      requests: { cpu: 2, memory: 1024 * MI },
    };
    const search = { cpu: () => 0.4, memory: () => 420 * MI, requests: { cpu: 0.1, memory: 512 * MI } };
    const pods = [
      ...[0, 1, 2].map((index) => ({ pod: `checkout-${index}`, ...checkout })),
      { pod: "search-0", owner: "ReplicaSet/search-5d8f7", ...search },
    ];
    const prometheus = await startPrometheus({ history: pods.flatMap((pod) => seriesOf({ ...pod, ...week })) });
    onTestFinished(async () => {
      await prometheus.stop();
    });
    const replace = { "http://127.0.0.1:9090": prometheus.url };
    // What the backtest keeps back depends on the time of day.
    await openGuide("right-sizing-pull-request", { replace, varies: [/[\d.]+%/g] }).follow();
  });

  it("opens one pull request, updates it, and closes it once the requests fit", async () => {
    const { jobs } = parse(readFileSync(join(ROOT, "examples/github/right-sizing.yaml"), "utf8"));
    const [bin, origin] = [scratchFolder("bin"), scratchFolder("origin")];
    const gh = '#!/bin/sh\nif [ "$2" = list ]; then echo "$OPEN"; else echo "gh $*"; fi\n';
    writeFileSync(join(bin, "gh"), gh, { mode: 0o755 });
    writeFileSync(join(origin, "web.yaml"), "cpu: 2\n");
    const git = (cwd: string, line: string) => succeed("git", line.split(" "), { cwd });
    for (const line of ["init", "add .", "-c user.name=a -c user.email=a@example.com commit -m first"])
      await git(origin, line);

    /** The workflow's last step in a new checkout, where podless has left this text. */
    async function week(text: string, open = "") {
      const cwd = scratchFolder("checkout");
      await git(cwd, `clone ${origin} .`);
      writeFileSync(join(cwd, "web.yaml"), text);
      const env = { PATH: bin + delimiter + process.env.PATH, HOME: cwd, BODY: "body.md", OPEN: open };
      return succeed("bash", ["-eo", "pipefail", "-c", jobs["right-size"].steps.at(-1).run], { cwd, env });
    }
    expect(await week("cpu: 2\n")).toBe("");
    expect(await week("cpu: 1\n")).toContain("gh pr create --head podless/right-sizing");
    expect(await week("cpu: 1200m\n", "7")).toContain("gh pr edit 7 --body-file body.md");
    expect(await git(origin, "show podless/right-sizing:web.yaml")).toBe("cpu: 1200m\n");
    expect(await week("cpu: 2\n", "7")).toContain("gh pr close 7");
  });
});
