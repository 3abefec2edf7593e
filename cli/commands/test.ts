import { Command, InvalidArgumentError, Option } from "commander";
import { InvalidInput } from "../../shared/base/errors.ts";
import { isObject } from "../../shared/base/json.ts";
import { parse } from "../../shared/base/validation.ts";
import { isTestHook } from "../../shared/helm/hook.ts";
import { DEFAULT_HOOK_KINDS, HOOK_KIND_NAMES } from "../../shared/helm/hook-kinds.ts";
import {
  DEFAULT_TIMEOUT,
  helmTestKind,
  releaseName,
  requestSchema,
  type Filter,
  type HelmTest,
} from "../../shared/kinds/helm-test/kind.ts";
import { nothingRan, type HookRun } from "../../shared/kinds/helm-test/status.ts";
import { checkPlacement, type Placement } from "../../shared/kinds/kind.ts";
import { keyOf } from "../../shared/kinds/run.ts";
import { InvalidFile } from "../../shared/manifests/located.ts";
import { isPullNotice } from "../../shared/manifests/named-files.ts";
import type { Configuration } from "../configuration.ts";
import { EXIT, exitWith } from "../exit.ts";
import { follow } from "../follow.ts";
import { duration, repeated, wholeNumber, withRunOptions, type RunOptions } from "../options.ts";
import { readDocuments } from "../read-documents.ts";
import type { TestCase, TestSuite } from "../reports/junit.ts";
import { writeReports } from "../reports/verdict.ts";
import { withSession, type Session } from "../session.ts";
import { note } from "../terminal/output.ts";
import { helmTestViewWith, hookDuration } from "../views/helm-test.ts";
import { showRun } from "../views/show-run.ts";

interface Options extends RunOptions {
  readonly filename?: readonly string[];
  readonly filter?: readonly Filter[];
  readonly timeout?: string;
  readonly keepGoing?: boolean;
  readonly logs?: boolean;
  readonly revision?: number;
  readonly driver?: string;
  readonly storageNamespace?: string;
  readonly allowKind?: readonly string[];
  readonly storeManifests?: boolean;
}

export function testCommand(): Command {
  const command = new Command("test")
    .description("Run a Helm release's tests")
    .argument("[release]", "the release's name")
    .option("-f, --filename <file>", 'run the hooks that helm template printed; "-" is standard input', repeated)
    .option("--filter <name=HOOK>", "run only this hook, or with !name=HOOK leave it out; may be repeated", filters)
    .option("--timeout <duration>", `how long to wait for any one hook (default: ${DEFAULT_TIMEOUT})`, duration)
    .option("--keep-going", "run the remaining hooks after one has failed")
    .option("--logs", "show the logs of hooks that passed, too")
    .option("--revision <number>", "test this revision, and only if it is the latest", wholeNumber(1, 2 ** 31))
    .addOption(
      new Option("--driver <name>", "where the release is stored (default: HELM_DRIVER, or either)").choices([
        "secret",
        "configmap",
      ]),
    )
    .option("--storage-namespace <name>", "the namespace that the release is stored in, if that is not where it runs")
    .addOption(
      new Option("--allow-kind <kind>", "let hooks be of this kind too; may be repeated")
        .argParser(kinds)
        .conflicts("url"),
    )
    .option("--store-manifests", "with -f and --url: agree that the hooks' manifests are stored with the run");
  return withRunOptions(command).action(test);
}

async function test(name: string | undefined, options: Options): Promise<void> {
  const { filename: files } = options;
  if (name === undefined && !files) throw new InvalidInput("name a release, or give a rendered chart with -f");
  if (files && options.url && !options.storeManifests) {
    throw new InvalidInput(
      "with --url, the hooks' manifests are stored with the run, and any secret in them too. Add --store-manifests if they hold none, or run without --url",
    );
  }
  const rendered = files && (await readRendered(files));
  const spec = parse(requestSchema, {
    release: name ?? rendered?.release,
    revision: options.revision,
    driver: options.driver ?? (rendered ? undefined : helmDriver()),
    storageNamespace: options.storageNamespace,
    filters: options.filter,
    timeout: options.timeout,
    keepGoing: options.keepGoing,
    manifests: rendered?.manifests,
  });

  await withSession(options, { adjust: (configuration) => withFlags(configuration, options) }, async (session) => {
    const placement = session.place(helmTestKind);
    if (!session.url) await checkReachable(session, placement);
    note(`Testing ${spec.release} in namespace "${placement.namespace}" of cluster "${placement.cluster}".`);

    const view = helmTestViewWith({ allLogs: options.logs === true });
    const manifest = {
      apiVersion: helmTestKind.apiVersion,
      kind: helmTestKind.name,
      metadata: { name: spec.release },
      spec,
    };
    const { run, object, exit } = await follow(session, { placement, manifest, view });
    // Output ends up in a pipeline's log, where a rendered password must not.
    await showRun(session.api, { ...object, spec: { ...run.spec, manifests: undefined } }, view, options);
    if (options.output && nothingRan(run.status)) note("Warning: no test Pod or Job ran");
    writeReports(options, [run], suiteOf);
    exitWith(run.status.trouble?.reason === "UnknownHook" ? EXIT.usage : exit);
  });
}

/** A run would try for minutes, which nobody at a terminal wants to sit through. */
async function checkReachable(session: Session, placement: Placement): Promise<void> {
  checkPlacement(session.config, helmTestKind, placement);
  const cluster = await session.cluster(placement.cluster);
  await cluster.request({ method: "GET", path: "/api" });
}

/** On the embedded runtime a run has the user's own rights, so the user may widen its bounds. */
function withFlags(configuration: Configuration, { allowKind = [], storageNamespace }: Options): Configuration {
  const clusters = Object.entries(configuration.config.clusters).map(([name, cluster]) => {
    const helmTest = cluster.helmTest && {
      ...cluster.helmTest,
      kinds: [...(cluster.helmTest.kinds ?? DEFAULT_HOOK_KINDS), ...allowKind],
      crossNamespaceFrom: storageNamespace === undefined ? [] : [storageNamespace],
    };
    return [name, { ...cluster, helmTest }] as const;
  });
  return { ...configuration, config: { ...configuration.config, clusters: Object.fromEntries(clusters) } };
}

function helmDriver(): string | undefined {
  const given = process.env.HELM_DRIVER;
  if (!given) return undefined;
  if (/^(secret|configmap)s?$/.test(given)) return given.replace(/s$/, "");
  throw new InvalidInput(`HELM_DRIVER is "${given}", but only releases in Secrets and ConfigMaps can be tested`);
}

function kinds(text: string, earlier: readonly string[] = []): string[] {
  if (HOOK_KIND_NAMES.includes(text)) return [...earlier, text];
  throw new InvalidArgumentError(`It must be one of ${HOOK_KIND_NAMES.join(", ")}.`);
}

/** Helm's syntax. Helm ignores a filter that it cannot read, and runs everything. */
function filters(text: string, earlier: readonly Filter[] = []): Filter[] {
  const given = text.split(",").map((term) => {
    const [, not, name] = /^(!\s?)?name=(.+)$/.exec(term.trim()) ?? [];
    if (name === undefined) throw new InvalidArgumentError("It must be name=HOOK or !name=HOOK.");
    return not ? { name, exclude: true } : { name };
  });
  return [...earlier, ...given];
}

interface Rendered {
  /** Its test hooks. The rest of the chart goes no further than this process. */
  readonly manifests: Readonly<Record<string, unknown>>[];
  /** As the chart's labels have it, so that its runs queue behind one another. */
  readonly release: string;
}

/** Reads what `helm template` printed. */
async function readRendered(files: readonly string[]): Promise<Rendered> {
  const documents = await readDocuments(files, {
    what: "test hook",
    uses: ({ value }) => isTestHook(value),
    amongOthers: true,
    madeBy: "helm template",
  });
  const objects = documents.filter((document) => !isPullNotice(document));
  const stray = objects.find(({ kind }) => kind === undefined);
  if (stray) {
    const message = "this has no kind. Is it the output of helm template?";
    throw new InvalidFile([{ position: stray.locate([]), path: [], message }]);
  }
  const values = objects.map(({ value }) => value).filter(isObject);
  const manifests = values.filter(isTestHook);
  return { manifests, release: [...manifests, ...values].map(instanceOf).find(Boolean) ?? "rendered" };
}

function instanceOf({ metadata }: Readonly<Record<string, unknown>>): string | undefined {
  const labels = isObject(metadata) && isObject(metadata.labels) ? metadata.labels : {};
  return releaseName.safeParse(labels["app.kubernetes.io/instance"]).data;
}

/** A case for each hook, and one for the run where the hooks alone would make it look better than it was. */
export function suiteOf({ id, spec, status, reason, createdAt, endedAt }: HelmTest): TestSuite {
  const { phase, message = `the run is still ${phase}`, hooks = [], release } = status;
  const cases = hooks.map(caseOf);
  if (nothingRan(status)) cases.push({ name: "helm test", result: "skipped", message });
  else if (phase !== "Successful" && phase !== "Failed") cases.push({ name: "helm test", result: "error", message });
  return {
    name: `${keyOf(id).namespace}/${spec.release}`,
    startedAt: createdAt,
    duration: endedAt === undefined ? undefined : endedAt - createdAt,
    properties: {
      run: id,
      ...(reason !== undefined && { reason }),
      ...(release && { revision: String(release.version), chart: `${release.chart.name}@${release.chart.version}` }),
    },
    cases,
  };
}

function caseOf(hook: HookRun): TestCase {
  const { kind, name, phase, message, logs = [] } = hook;
  const output = logs.map(({ pod, container, text }) => `==> ${pod} ${container} <==\n${text}`).join("\n");
  const common = { name: `${kind} ${name}`, duration: hookDuration(hook), output };
  if (phase === "Succeeded") return { ...common, result: "passed" };
  if (phase === "Failed")
    return { ...common, result: "failure", message: [message, hook.cause].filter(Boolean).join(": ") };
  return { ...common, result: "skipped", message: phase === undefined ? "it did not run" : "it was cut short" };
}
