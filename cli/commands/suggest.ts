import { Command, InvalidArgumentError, Option } from "commander";
import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { DAY, millisecondsOf, MINUTE, type Instant } from "../../shared/base/time.ts";
import { parse } from "../../shared/base/validation.ts";
import { dnsLabel, dnsName } from "../../shared/config/names.ts";
import { EgressClient } from "../../shared/egress/client.ts";
import { HttpError } from "../../shared/egress/http.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import type { Placement } from "../../shared/kinds/kind.ts";
import { NONE } from "../../shared/kinds/run.ts";
import { parseWorkload, POD_CONTROLLER_TYPES, workloadText } from "../../shared/kubernetes/workloads.ts";
import { checkContext, readConfiguration } from "../configuration.ts";
import { EXIT, exitWith, type ExitCode } from "../exit.ts";
import { duration, pastTime, single, withConfigOptions, type SessionOptions } from "../options.ts";
import { localAccess, type LocalAccess } from "../session.ts";
import { note, print } from "../terminal/output.ts";
import { secretsOf, templateText, verificationText, workflowText, type TemplateContent } from "./suggest/documents.ts";
import { learnGate, type GateRequest } from "./suggest/gate.ts";
import { findPrometheus, serverAt } from "./suggest/server.ts";
import { is, keepsWholeHash, REQUEST_SOURCES, type Workload } from "./suggest/sources.ts";
import { MIN_DAYS } from "./suggest/thresholds.ts";
import { tryGate } from "./suggest/trial.ts";

const MAX_DAYS = 90;

type Pairs = Readonly<Record<string, string>>;

interface Options extends Omit<SessionOptions, "url"> {
  readonly prometheus?: string;
  readonly header?: Pairs;
  readonly label?: Pairs;
  readonly since: string;
  readonly at?: Instant;
  readonly source?: keyof typeof REQUEST_SOURCES;
  readonly service?: string;
  readonly canary?: boolean;
  readonly print: "template" | "verification" | "workflow";
}

export function suggestCommand(): Command {
  const command = new Command("suggest")
    .description("Write an AnalysisTemplate from a workload's own history in Prometheus, and backtest it")
    .argument("<workload>", `TYPE/NAME, where the type is one of ${POD_CONTROLLER_TYPES.join(", ")}`)
    .option("-n, --namespace <name>", "the workload's namespace", single)
    .option("--prometheus <url>", "Prometheus's address (default: the one that is found in the cluster)", single)
    .option("--header <name=value>", "send this header to Prometheus; may be repeated", header)
    .option("--label <name=value>", "use only series with this label, such as a cluster's; may be repeated", label)
    .option("--since <duration>", "how much history to learn from", duration, "7d")
    .option("--at <time>", "the end of that history (default: now): 2026-12-01T14:00Z", pastTime)
    .addOption(
      new Option("--source <name>", "whose request metrics to use (default: the first that is found)").choices(
        Object.keys(REQUEST_SOURCES),
      ),
    )
    .option("--service <name>", "the name of its Service, HTTPRoute or OpenTelemetry service, if that differs", single)
    .option("--canary", "for a Rollout: measure only its new pods, and compare them with the stable ones")
    .addOption(
      new Option("--print <what>", "what to print: the template, a Verification around it, or a GitHub workflow")
        .choices(["template", "verification", "workflow"])
        .default("template"),
    );
  return withConfigOptions(command).action(suggest);
}

async function suggest(target: string, options: Options): Promise<void> {
  const { type, name } = parseWorkload(target, POD_CONTROLLER_TYPES);
  const access = localAccess(await readConfiguration(options), options);
  const placement = access.place(analysisRunKind);
  if (placement.namespace === NONE) throw new InvalidInput("name the workload's namespace with -n");
  const workload = {
    type,
    name,
    namespace: parse(dnsLabel, placement.namespace, ["-n"]),
    service: parse(dnsName, options.service ?? name, ["--service"]),
  };
  const request = requestOf(workload, options);
  if (options.print === "workflow") print(...workflowText(workload, options.cluster).split("\n"));
  else exitWith(await writeGate(request, access, placement, options));
}

type Access = ReturnType<typeof localAccess>;

async function writeGate(
  request: GateRequest,
  access: Access,
  placement: Placement,
  options: Options,
): Promise<ExitCode> {
  const { workload } = request;
  const content = await learn(request, access, placement, options);
  if (!content) return EXIT.inconclusive;
  const { lines, interrupted } = await tryGate(content, access, placement);
  if (interrupted) return EXIT.interrupted;
  note("", ...lines);
  if (content.checks.every(({ unit }) => unit === "count"))
    note("warning: this gate looks only at restarts, so it passes a release that fails every request.");
  for (const { name, data } of secretsOf(content.server))
    note(
      `Create the Secret "${name}" in "${workload.namespace}", with these headers as its keys: ${Object.keys(data).join(", ")}.`,
    );

  const around = options.print === "verification" ? [verificationText(workload), "---"] : [];
  print(...[...around, templateText(content)].flatMap((text) => text.split("\n")));
  return EXIT.ok;
}

function requestOf(workload: Workload, { source, label = {}, canary = false, print }: Options): GateRequest {
  if (canary && workload.type !== "rollout")
    throw new InvalidInput("--canary is for a Rollout, as in rollout/checkout");
  if (canary && print !== "template")
    throw new InvalidInput(
      `--canary writes a template for a Rollout's own step, so it does not go with --print ${print}`,
    );
  if (canary && !keepsWholeHash(workload.name))
    throw new InvalidInput(
      "--canary finds pods by the hash in their names, and this Rollout's name is too long to leave room for it",
    );
  return {
    workload,
    canary,
    sources: source ? [REQUEST_SOURCES[source]] : Object.values(REQUEST_SOURCES),
    labels: Object.fromEntries(Object.entries(label).map(([name, value]) => [name, is(value)])),
  };
}

/** The gate from the first Prometheus that has enough of the workload's history, if any has. */
async function learn(
  request: GateRequest,
  access: Access,
  placement: Placement,
  options: Options,
): Promise<TemplateContent | undefined> {
  const since = millisecondsOf(options.since);
  if (since > MAX_DAYS * DAY) throw new InvalidInput(`--since is over the limit of ${MAX_DAYS}d`);
  const to = Math.floor((options.at ?? Date.now()) / MINUTE) * MINUTE;
  const context = checkContext(access.config, access.connect, placement.cluster);
  const http = new EgressClient({ deployed: false, env: access.env, secrets: [] }).client({ ...placement, context });

  const addresses = options.prometheus === undefined ? await addressesIn(access, placement) : [options.prometheus];
  const faults: Error[] = [];
  for (const server of addresses.map((address) => serverAt(address, options.header ?? {}))) {
    note(`Looking for ${workloadText(request.workload)} of namespace "${placement.namespace}" in ${server.address}`);
    try {
      const { checks, notes, since: from } = await learnGate({ http, server, from: to - since, to }, request);
      note(...notes.map((line) => `  ${line}`));
      if (checks.length > 0) return { ...request, server, checks, from, to };
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      faults.push(new Error(`${server.address} could not be asked: ${messageOf(error)}`, { cause: error }));
      if (faults.length < addresses.length) note(`  ${messageOf(error)}`);
    }
  }
  if (faults[0] && faults.length === addresses.length) throw faults[0];
  note(
    `No gate is written: it takes ${MIN_DAYS} days of one of these. Check the name and -n, and try --service or a longer --since.`,
  );
  return undefined;
}

async function addressesIn(access: LocalAccess, { cluster }: Placement): Promise<string[]> {
  const remedy = "Give its address with --prometheus";
  if (cluster === NONE)
    throw new InvalidInput(`podless cannot tell in which cluster to look for Prometheus. ${remedy}, or use --cluster`);
  const found = await findPrometheus(await access.cluster(cluster));
  if (found.length === 0)
    throw new InvalidInput(`no Service in cluster "${cluster}" looks like a Prometheus. ${remedy}`);
  return found;
}

/** The message does not quote the value, which may be a credential. */
function header(text: string, earlier: Pairs = {}): Pairs {
  const [, name, value] = /^([A-Za-z][\w-]*)[=:] *(.+)$/.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidInput("--header must be name=value");
  return { ...earlier, [name.toLowerCase()]: value };
}

/** Braces would be read as an argument's tag. */
function label(text: string, earlier: Pairs = {}): Pairs {
  const [, name, value] = /^([A-Za-z_]\w*)=([^{}\p{C}]+)$/u.exec(text) ?? [];
  if (name === undefined || value === undefined)
    throw new InvalidArgumentError("It must be name=value, without braces.");
  return { ...earlier, [name]: value };
}
