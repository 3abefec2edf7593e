// Repositories as people write them. Each is rendered twice from one seed: before `--write`, and as it must be after.
import { seeded } from "../../../simulation/clock.ts";
import { workload } from "./repository.ts";

/** What runs, what is recommended, and what must be written. */
const CASES = {
  cpu: [
    ["2", "100m", "1"],
    ["50m", "1203m", "1210m"],
    ["800m", "498m", "500m"],
    ["250m", "245m", "250m"],
  ],
  memory: [
    ["2Gi", "100Mi", "1Gi"],
    ["64Mi", "1000Mi", "1000Mi"],
    ["1G", "597Mi", "600Mi"],
    ["512Mi", "500Mi", "512Mi"],
  ],
} as const;

export const LAYOUTS = ["plain", "merge-patch", "inline-patch", "json-patch", "values", "release"] as const;

/** A mapping or a list that is written as a block of text, as an inline patch is. */
class Block {
  readonly value: unknown;
  constructor(value: unknown) {
    this.value = value;
  }
}

const CHART = {
  "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
  "chart/templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
        {{- range $name, $one := .Values.parts }}
        - name: {{ $name }}
          resources: {{ toJson $one.resources }}
        {{- end }}
`,
};

export function generated(seed: number, layout: (typeof LAYOUTS)[number], stage: "before" | "after") {
  const random = seeded(seed);
  const pick = <T>(...choices: readonly T[]) => choices[Math.floor(random() * choices.length)]!;
  const shuffled = <T>(items: T[]) =>
    items
      .map((item) => ({ item, place: random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ item }) => item);

  const names = shuffled(["app", "proxy", "logs"]).slice(0, pick(1, 2, 3));
  const chosen = names.map((name) => ({ name, cpu: pick(...CASES.cpu), memory: pick(...CASES.memory) }));
  const requests = Object.fromEntries(
    chosen.map(({ name, cpu, memory }) => {
      const index = stage === "before" ? 0 : 2;
      return [name, { cpu: cpu[index], memory: memory[index] }];
    }),
  );
  const sizing = ([requested, recommended]: readonly string[]) => ({ requested, recommended, peak: recommended });
  const resources = (name: string) => ({ requests: requests[name], limits: { memory: "8Gi" } });
  const decoy = () => ({ requests: { cpu: "2", memory: "2Gi" } });

  const comment = () => pick("", "", "", " # cpu: 2", "   # café, 2Gi", "  ");
  function scalar(value: string | number | boolean) {
    const quote = pick("", "", "'", '"');
    if (typeof value !== "string") return String(value);
    return `${quote}${value}${quote}`;
  }
  function flow(value: any): string {
    if (typeof value !== "object") return scalar(value);
    const gap = pick("", " ");
    if (Array.isArray(value)) return `[${value.map(flow).join(", ")}]`;
    return `{${gap}${shuffled(Object.entries(value))
      .map(([key, member]) => `${key}: ${flow(member)}`)
      .join(", ")}${gap}}`;
  }
  function block(value: any, depth: number): string[] {
    const indented = (lines: string[], width: number) => lines.map((line) => " ".repeat(width) + line);
    if (Array.isArray(value)) {
      return value.flatMap((item) => {
        if (typeof item !== "object") return `- ${scalar(item)}`;
        return block(item, depth + 1).map((line, index) => (index === 0 ? "- " : "  ") + line);
      });
    }
    return shuffled(Object.entries<any>(value)).flatMap(([key, member]) => {
      if (member instanceof Block) return [`${key}: ${pick("|", "|-")}`, ...indented(block(member.value, 0), 2)];
      const after = pick([], [], [], [""], ["# requests: {cpu: 2}"]);
      if (typeof member !== "object" || (depth > 0 && random() < 0.2)) {
        return [`${key}:${pick(" ", " ", "   ")}${flow(member)}${comment()}`, ...after];
      }
      const width = Array.isArray(member) ? pick(0, 2) : pick(2, 4);
      return [`${key}:${comment()}`, ...indented(block(member, depth + 1), width), ...after];
    });
  }
  function file(...documents: object[]) {
    const [lineEnd, start, end] = [pick("\n", "\n", "\r\n"), pick("", "", "---\n"), pick("\n", "")];
    const text = (start + documents.map((one) => block(one, 0).join("\n")).join("\n---\n") + end).replaceAll(
      "\n",
      lineEnd,
    );
    // Of the three programs, only kubectl reads UTF-16.
    const encoding = pick("plain", "plain", "marked", layout === "plain" ? "utf16le" : "plain");
    return Buffer.from(encoding === "plain" ? text : `\uFEFF${text}`, encoding === "utf16le" ? encoding : "utf8");
  }

  const deployment = (name: string, containers: object[]) => ({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { template: { spec: { containers } } },
  });
  const sized = () => names.map((name) => ({ name, resources: resources(name) }));
  const parts = () => Object.fromEntries(names.map((name) => [name, { resources: resources(name) }]));
  const mapping = (file: string) =>
    JSON.stringify({
      containers: names.map((name) => ({
        workload: "shop/Deployment/web",
        container: name,
        file,
        path: `parts.${name}.resources`,
      })),
    });
  const overlay = (...patches: object[]) => ({
    "base/kustomization.yaml": file({ resources: ["all.yaml"] }),
    "base/all.yaml": file(
      deployment(
        "web",
        names.toReversed().map((name) => ({ name, image: "none", resources: decoy() })),
      ),
    ),
    "prod/kustomization.yaml": file({ namespace: "shop", namePrefix: "eu-", resources: ["../base"], patches }),
  });
  const files: Record<string, string | Buffer> = {
    plain: () => ({
      "web.yaml": file(
        ...shuffled([deployment("web", sized()), deployment("other", [{ name: "app", resources: decoy() }])]),
      ),
    }),
    "merge-patch": () => ({ ...overlay({ path: "sizes.yaml" }), "prod/sizes.yaml": file(deployment("web", sized())) }),
    "inline-patch": () => overlay({ patch: new Block(deployment("web", sized())) }),
    // The first patch moves a container to the front, which the indexes of the second depend on.
    "json-patch": () =>
      overlay(
        { patch: new Block(deployment("web", [{ name: names[0], image: "other" }])) },
        {
          target: { kind: "Deployment", name: "w.*" },
          patch: new Block(
            [names[0]!, ...names.slice(1).toReversed()].map((name, index) => ({
              op: "replace",
              path: `/spec/template/spec/containers/${index}/resources/requests`,
              value: requests[name],
            })),
          ),
        },
      ),
    values: () => ({
      ...CHART,
      "values.yaml": file({ parts: parts(), other: decoy() }),
      "mapping.yaml": mapping("values.yaml"),
    }),
    release: () => ({
      ...CHART,
      "release.yaml": file(
        { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } },
        {
          apiVersion: "helm.toolkit.fluxcd.io/v2",
          kind: "HelmRelease",
          metadata: { name: "web" },
          spec: { values: { parts: parts() } },
        },
      ),
      "mapping.yaml": mapping("release.yaml"),
    }),
  }[layout]();

  const containers = chosen.map(({ name, cpu, memory }) => ({ name, cpu: sizing(cpu), memory: sizing(memory) }));
  return { files, requests, workloads: [workload(layout.endsWith("patch") ? "eu-web" : "web", containers)] };
}
