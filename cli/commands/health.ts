import { Command } from "commander";
import { InvalidInput } from "../../shared/base/errors.ts";
import { DEFAULT_WAIT, stageHealthKind, type StageHealthSpec } from "../../shared/kinds/stage-health/kind.ts";
import { isOutage } from "../../shared/kubernetes/errors.ts";
import { STAGES } from "../../shared/kubernetes/resources.ts";
import { withEachCluster, type Configuration } from "../configuration.ts";
import { runToVerdict } from "../follow.ts";
import { duration, repeated, single, withRunOptions, type RunOptions } from "../options.ts";
import { withSession } from "../session.ts";
import { stageHealthView } from "../views/stage-health.ts";
import { judgeWorkload } from "./health/workload.ts";

export interface HealthOptions extends RunOptions {
  readonly filename?: readonly string[];
  readonly image?: string;
  readonly stableFor?: string;
  readonly app?: string;
  readonly freight?: string;
  readonly revision?: string;
  readonly allowDrift?: boolean;
  readonly wait?: boolean;
  readonly timeout?: string;
  readonly argocdNamespace?: string;
}

export function healthCommand(): Command {
  const command = new Command("health")
    .description("Judge the rollout of a workload, a Kargo Stage or an Argo CD Application")
    .argument("[stage]", "a Stage's name, or a workload as TYPE/NAME, such as deployment/checkout or release/checkout")
    .option("--image <image>", "the whole reference, tag or digest that a workload's new pods must run", single)
    .option("--stable-for <duration>", "how long a workload must stay healthy; implies --wait", duration)
    .option("-f, --filename <file>", 'saved Stages and Applications; "-" is standard input; may be repeated', repeated)
    .option("--app <[namespace/]name[@revision]>", "an Application, in place of a Stage", single)
    .option("--freight <name>", "the Freight that the Stage must hold", single)
    .option(
      "--revision <revision>",
      "the revision, commit, Git tag, chart version or image tag that it must be at",
      single,
    )
    .option("--allow-drift", "only warn of a workload that is OutOfSync")
    .option("--wait", "wait until it is healthy")
    .option("--timeout <duration>", `how long to wait (default: ${DEFAULT_WAIT}); implies --wait`, duration)
    .option("--argocd-namespace <name>", 'where Applications are (default: the configuration\'s, or "argocd")');
  return withRunOptions(command).action(health);
}

async function health(stage: string | undefined, options: HealthOptions): Promise<void> {
  if (stage !== undefined && /\.(ya?ml|json)$/.test(stage)) throw new InvalidInput(`to judge a file, say -f ${stage}`);
  if (stage?.includes("/")) return judgeWorkload(stage, options);
  if ((options.image ?? options.stableFor) !== undefined)
    throw new InvalidInput(`--image and --stable-for are for a workload, such as deployment/${stage ?? "NAME"}`);
  const spec = specOf(stage, options);
  if (options.filename) {
    if (options.notify) throw new InvalidInput("--notify cannot be used with -f, which judges saved objects");
    if (spec.wait !== undefined)
      throw new InvalidInput("there is nothing to wait for with -f, since saved objects do not change");
    return (await import("./health/saved.ts")).judgeSaved(options.filename, spec, options);
  }
  const name = spec.stage ?? spec.app;
  if (name === undefined)
    throw new InvalidInput(
      "name a Stage, a workload as TYPE/NAME, an Application with --app, or saved objects with -f",
    );
  if (options.url && options.argocdNamespace !== undefined)
    throw new InvalidInput("--argocd-namespace cannot be used with --url, where the stack's configuration decides");
  stageHealthKind.accept?.(spec);

  await withSession(options, { adjust: (given) => withArgoNamespace(given, options) }, async (session) => {
    const placement = session.place(stageHealthKind);
    if (spec.wait !== undefined && !session.url) {
      // A wait outlasts an outage, but one that starts in it is more likely a wrong kubeconfig.
      const cluster = await session.cluster(placement.cluster);
      await cluster.get(STAGES, { namespace: placement.namespace, name }).catch((error: unknown) => {
        if (isOutage(error)) throw error;
      });
    }
    const manifest = { apiVersion: stageHealthKind.apiVersion, kind: stageHealthKind.name, metadata: { name }, spec };
    await runToVerdict(session, { placement, manifest, view: stageHealthView }, options);
  });
}

function specOf(stage: string | undefined, options: HealthOptions): StageHealthSpec {
  const { freight, revision, allowDrift, timeout } = options;
  const wait = timeout ?? (options.wait ? DEFAULT_WAIT : undefined);
  if (options.app === undefined) return { stage, freight, revision, allowDrift, wait };
  if (stage !== undefined) throw new InvalidInput("give a Stage or --app, not both");
  const [, appNamespace, app, at] = /^(?:([^/@]*)\/)?([^@]*)(?:@(.*))?$/s.exec(options.app) ?? [];
  // `web@$SHA` with an unset variable must not pass on whatever is running.
  if (at === "") throw new InvalidInput(`--app ${options.app} has no revision after the "@"`);
  if (at !== undefined && revision !== undefined)
    throw new InvalidInput('give the revision after "@" or by --revision, not both');
  return { app, appNamespace, freight, revision: at ?? revision, allowDrift, wait };
}

function withArgoNamespace(configuration: Configuration, { argocdNamespace: namespace }: HealthOptions): Configuration {
  if (namespace === undefined) return configuration;
  return withEachCluster(configuration, (cluster) => ({
    ...cluster,
    stageHealth: cluster.stageHealth && { argoCD: { ...cluster.stageHealth.argoCD, namespace } },
  }));
}
