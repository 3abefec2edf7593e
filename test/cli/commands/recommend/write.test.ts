import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { proposeMapping } from "../../../../cli/commands/recommend/mapping.ts";
import { planWrite } from "../../../../cli/commands/recommend/plan.ts";
import { Repository, save } from "../../../../cli/commands/recommend/repository.ts";
import { readFiles } from "../../../../cli/commands/recommend/write.ts";
import { repository, workload } from "./repository.ts";

const app = { name: "app", cpu: { requested: "800m", recommended: "500m", peak: "600m" } };
const WEB = [workload("web", [app])];

function manifest(
  resources = "{requests: {cpu: 800m}}",
  { name = "web", kind = "Deployment", meta = "", more = "" } = {},
) {
  return `apiVersion: apps/v1
kind: ${kind}
metadata: {name: ${name}}
spec:
  template:
    metadata: {${meta}}
    spec:
      containers:
        - name: app
          resources: ${resources}
${more}`;
}
const cpu = (value: string) => manifest(`\n            requests:\n              cpu: ${value}`);
const base = { "base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": manifest() };
const overlay = (namespace: string, more = "") => `namespace: ${namespace}\nresources: [../base]\n${more}`;

describe("a request is listed and left alone if", () => {
  it.each<[string, Record<string, string>, string]>([
    ["no file has its workload", { "a.yaml": manifest(undefined, { name: "cart" }) }, "no file declares it"],
    [
      "the file is for another namespace",
      { "a.yaml": manifest(undefined, { name: "web, namespace: dev" }) },
      "no file",
    ],
    ["several files have it", { "a.yaml": manifest(), "b.yml": manifest() }, "several times, in a.yaml:1 and b.yml:1"],
    ["it is a Go template", { "a.yaml": cpu("{{ .Values.cpu }}") }, "a.yaml:12 is templated"],
    ["it is a variable", { "a.yaml": cpu("${CPU:=800m}") }, "is templated"],
    ["its parent is a template", { "a.yaml": manifest("{{ toYaml .Values.resources }}") }, "is templated"],
    ["its file is a template", { "a.yaml": `{{- if .Values.on }}\n${manifest()}{{- end }}` }, "it is a template"],
    ["a broken file may patch it", { "a.yaml": manifest(), "b.yaml": `${manifest()}\t- [` }, "b.yaml names it"],
    [
      "it has an anchor that is used",
      { "a.yaml": manifest("&r {requests: {cpu: 800m}}", { more: "        - {name: b, resources: *r}" }) },
      "is shared by a YAML anchor",
    ],
    ["it is an alias", { "a.yaml": `x: &cpu 800m\n${cpu("*cpu")}` }, "is shared by a YAML anchor"],
    [
      "it is merged in",
      { "a.yaml": `x: &r {requests: {cpu: 800m}}\n${manifest("{<<: *r}")}` },
      "shared by a YAML anchor",
    ],
    ["its key is repeated", { "a.yaml": manifest("{requests: {cpu: 1, cpu: 800m}}") }, "given twice"],
    ["it is a block", { "a.yaml": cpu(">-\n                800m") }, "is a block of text"],
    ["it is no quantity", { "a.yaml": cpu("800mb") }, '"800mb", which is no quantity'],
    ["the file lacks it", { "a.yaml": manifest("{}") }, "no file sets its requests.cpu, which should be 500m"],
    [
      "its container is injected",
      { "a.yaml": manifest().replace("name: app", "name: main") },
      "no container of this name",
    ],
    [
      "its pods opt out",
      { "a.yaml": manifest(undefined, { meta: 'annotations: {podless.dev/scale: "false"}' }) },
      "opts out",
    ],
    [
      "an autoscaler in the repository scales on it",
      {
        "a.yaml": manifest(),
        "b.yaml": "kind: HorizontalPodAutoscaler\nspec: {scaleTargetRef: {kind: Deployment, name: web}}",
      },
      "an autoscaler scales on it",
    ],
    [
      "a LimitRange would refuse it",
      { "a.yaml": manifest(), "b.yaml": "kind: LimitRange\nspec: {limits: [{type: Container, min: {cpu: 600m}}]}" },
      "a LimitRange would refuse",
    ],
    [
      "another overlay has it from the same base",
      { ...base, "prod/kustomization.yaml": overlay("shop"), "dev/kustomization.yaml": overlay("dev") },
      "base/web.yaml:10 is also used by another workload or overlay",
    ],
    [
      "a replacement may set it",
      {
        ...base,
        "prod/kustomization.yaml": overlay("shop", "replacements: [{targets: [{fieldPaths: [a.resources]}]}]"),
      },
      "does not follow",
    ],
  ])("%s", (_, files, reason) => {
    const repo = repository(files);
    expect(repo.write(WEB)).toMatchObject({ changed: [], reasons: [expect.stringContaining(reason)] });
    for (const [name, text] of Object.entries(files)) expect(repo.text(name)).toBe(text);
  });

  it("its base is outside the paths", () => {
    const repo = repository({ ...base, "prod/kustomization.yaml": overlay("shop") });
    expect(repo.write(WEB, ["prod"]).reasons).toEqual([expect.stringContaining("outside the paths")]);
    expect(repo.write(WEB, ["prod", "base"]).changed).toMatchObject([{ position: "base/web.yaml:10" }]);
  });

  it("one file serves two namespaces", () => {
    const { changed, reasons } = repository({ "a.yaml": manifest() }).write([
      ...WEB,
      workload("web", [app], { namespace: "dev" }),
    ]);
    expect([changed.length, reasons.length]).toEqual([0, 2]);
  });

  it("it would raise a DaemonSet that has not opted in", () => {
    const short = [workload("web", [{ name: "app", cpu: { ...app.cpu, recommended: "2" } }], { kind: "DaemonSet" })];
    const write = (meta: string) =>
      repository({ "a.yaml": manifest(undefined, { kind: "DaemonSet", meta }) }).write(short);
    expect(write("").reasons).toEqual([expect.stringContaining("a DaemonSet is raised only if")]);
    expect(write('annotations: {podless.dev/scale: "true"}').changed).toMatchObject([{ to: "2" }]);
  });
});

describe("an edit", () => {
  it.each([
    ["keeps a number a number", cpu("0.8"), cpu("0.5")],
    ["passes over an anchor that nothing uses", cpu("&unused 800m"), cpu("&unused 500m")],
    ["keeps a tag", cpu("!!str 800m"), cpu("!!str 500m")],
    ["keeps the line ends of an old Mac", ...["800m", "500m"].map((value) => cpu(value).replaceAll("\n", "\r"))],
    ["keeps Windows-1252", ...["800m", "500m"].map((value) => Buffer.from(`# café\n${cpu(value)}\x1a`, "latin1"))],
    [
      "keeps big-endian UTF-16",
      ...["800m", "500m"].map((value) => Buffer.from(`\uFEFF${cpu(value)}`, "utf16le").swap16()),
    ],
    ["keeps the marks of joined files", ...["800m", "500m"].map((value) => `\uFEFFa: 1\n---\n\uFEFF${cpu(value)}`)],
    [
      "keeps JSON valid, inside a List",
      ...[0.8, 0.5].map((value) => {
        const spec = { template: { spec: { containers: [{ name: "app", resources: { requests: { cpu: value } } }] } } };
        return JSON.stringify(
          { kind: "List", items: [{ kind: "Deployment", metadata: { name: "web" }, spec }] },
          null,
          "\t",
        );
      }),
    ],
  ] as [string, string | Buffer, string | Buffer][])("%s", (_, before, after) => {
    const repo = repository({ "a.yaml": before });
    repo.write(WEB);
    expect(repo.bytes("a.yaml")).toEqual(Buffer.from(after));
  });

  it("keeps text from becoming a number", () => {
    const repo = repository({ "a.yaml": cpu("800m") });
    repo.write([workload("web", [{ name: "app", cpu: { ...app.cpu, recommended: "2" } }])]);
    expect(repo.text("a.yaml")).toBe(cpu("2000m"));
  });

  it.each([["{requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}}"], ["{limits: {cpu: 1, memory: 1Gi}}"]])(
    "keeps %s Guaranteed",
    (resources) => {
      const memory = { requested: "1Gi", limit: "1Gi", recommended: "460Mi", peak: "400Mi" };
      const guaranteed = [workload("web", [{ name: "app", cpu: { requested: "1", limit: "1" }, memory }])];
      const repo = repository({ "a.yaml": manifest(resources) });
      repo.write(guaranteed);
      expect(repo.text("a.yaml")).toBe(manifest(resources.replaceAll("1Gi", "600Mi")));
      expect(repo.write(guaranteed).changed).toEqual([]);
    },
  );

  it("goes to the Deployment whose template a Rollout uses", () => {
    const rollout = "kind: Rollout\nmetadata: {name: web}\nspec: {workloadRef: {kind: Deployment, name: cart}}";
    const repo = repository({ "a.yaml": manifest(undefined, { name: "cart" }), "b.yaml": rollout });
    expect(repo.write([workload("web", [app], { kind: "Rollout" })]).changed).toMatchObject([
      { position: "a.yaml:10" },
    ]);
  });

  it("goes to a component's patch, and to a patch of a remote base", () => {
    const patching = "patches: [{path: size.yaml}]";
    const component = { "small/kustomization.yaml": `kind: Component\n${patching}`, "small/size.yaml": manifest() };
    const local = repository({
      ...base,
      ...component,
      "prod/kustomization.yaml": overlay("shop", "components: [../small]"),
    });
    expect(local.write(WEB).changed).toMatchObject([{ position: "small/size.yaml:10" }]);
    const remote = repository({
      "kustomization.yaml": `resources: [https://git.invalid/web]\n${patching}`,
      "size.yaml": manifest(),
    });
    expect(remote.write(WEB).changed).toMatchObject([{ position: "size.yaml:10" }]);
  });

  it("keeps a link a link, and the file's mode", () => {
    const repo = repository({ "a.yaml": manifest() });
    symlinkSync("a.yaml", join(repo.root, "link.yaml"));
    chmodSync(join(repo.root, "a.yaml"), 0o640);
    expect(repo.write(WEB, ["link.yaml", "."]).changed).toHaveLength(1);
    expect(lstatSync(join(repo.root, "link.yaml")).isSymbolicLink()).toBe(true);
    expect(statSync(join(repo.root, "a.yaml")).mode & 0o777).toBe(0o640);
  });

  it("is made in no file if one of them cannot be saved", () => {
    const repo = repository({ "a.yaml": manifest(), "b.yaml": manifest(undefined, { name: "cart" }) });
    repo.inside(() => {
      const { changed } = planWrite([...WEB, workload("cart", [app])], { ...readFiles(["."], {}), settings: {} });
      writeFileSync("b.yaml", "# saved by an editor meanwhile");
      expect(() => save(changed.flatMap(({ edits }) => edits))).toThrow("cannot write b.yaml, so no file was changed");
    });
    expect([repo.text("a.yaml"), readdirSync(repo.root)]).toEqual([manifest(), ["a.yaml", "b.yaml"]]);
  });
});

describe("a mapping", () => {
  const values = "api: {resources: {requests: {cpu: 800m}}}\nworker.eu: {resources: {requests: {cpu: 0.8}}}";
  const release = (name: string) =>
    `apiVersion: v2\nkind: HelmRelease\nmetadata: {name: ${name}}\nspec: {values: {resources: {requests: {cpu: 800m}}}}\n`;

  it("is proposed by requests and names, and then leads --write to the values", () => {
    const files = { "pay/values.yaml": values, "releases.yaml": `${release("cart")}---\n${release("search")}` };
    const workloads = ["pay-worker", "pay-api", "search", "cart", "mystery"].map((name) => workload(name, [app]));
    const { containers, unmapped } = repository(files).inside(() => proposeMapping(workloads, new Repository(["."])));
    expect(containers.map(({ file, release, path }) => [file, release, path])).toEqual([
      ["pay/values.yaml", undefined, ["worker.eu", "resources"]],
      ["pay/values.yaml", undefined, "api.resources"],
      ["releases.yaml", "search", "resources"],
      ["releases.yaml", "cart", "resources"],
    ]);
    expect(unmapped).toEqual([expect.stringMatching(/mystery, container app: it could be pay\/values.yaml:1 or/)]);
    expect(
      repository({ ...files, "mapping.yaml": JSON.stringify({ containers }) }).write(workloads).changed,
    ).toHaveLength(4);
  });

  it.each([
    [{ file: "value.yaml" }, "there is no file value.yaml"],
    [{ path: "api.resource" }, "values.yaml has nothing at this path"],
    [{ workload: "web" }, "must be NAMESPACE/KIND/NAME"],
    [{ file: "releases.yaml" }, 'Name a HelmRelease with "release"'],
    [{ contaner: "app" }, 'Did you mean "container"?'],
  ])("with %j is refused, with its line", (mistake, message) => {
    const entry = {
      workload: "shop/Deployment/web",
      container: "app",
      file: "values.yaml",
      path: "api.resources",
      ...mistake,
    };
    const files = { "values.yaml": values, "releases.yaml": `${release("a")}---\n${release("b")}` };
    const write = () => repository({ ...files, "mapping.yaml": JSON.stringify({ containers: [entry] }) }).write(WEB);
    expect(write).toThrow(message);
    expect(write).toThrow("mapping.yaml:1:");
  });
});
