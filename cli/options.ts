import { InvalidArgumentError, Option, type Command } from "commander";
import * as z from "zod";
import type { Argument } from "../shared/kinds/analysis-run/spec.ts";
import { durationText, type Instant } from "../shared/base/time.ts";

export interface ConfigOptions {
  readonly config?: string;
  readonly cluster?: string;
  readonly context?: string;
  readonly kubeconfig?: string;
}

export interface SessionOptions extends ConfigOptions {
  readonly url?: string;
  readonly namespace?: string;
  readonly notify?: boolean;
  readonly stopOnInterrupt?: boolean;
}

export interface OutputOptions {
  readonly output?: "json" | "yaml";
}

export interface ReportOptions {
  readonly junit?: string;
  readonly markdown?: string;
  readonly outputs?: string;
}

export type RunOptions = SessionOptions & OutputOptions & ReportOptions;

/** Which configuration, and which of its clusters. */
export function withConfigOptions(command: Command): Command {
  return command
    .addOption(configOption())
    .option("--cluster <name>", "which of the configuration's clusters to use", single)
    .option("--context <name>", "the kubeconfig context to use", single)
    .option("--kubeconfig <file>", "the kubeconfig to use, in place of KUBECONFIG");
}

/** All that `withSession` reads. */
export function withSessionOptions(command: Command): Command {
  return withConfigOptions(command).option("-n, --namespace <name>", "the namespace", single).addOption(urlOption());
}

/** The options of a command that starts a run and prints its verdict. */
export function withRunOptions(command: Command): Command {
  return withVerdictOptions(withSessionOptions(command).addOption(outputOption()));
}

/** The options of a command that follows a run to its verdict. */
export function withVerdictOptions(command: Command): Command {
  const stop = new Option("--stop-on-interrupt", "with --url: Ctrl-C stops the run, which would otherwise go on");
  return withReportOptions(command)
    .option("--notify", "tell the configuration's notification targets of the verdict")
    .addOption(stop.env("PODLESS_STOP_ON_INTERRUPT"));
}

/** The command must call `writeReports` once it has a verdict. Until then, the files say that it has none. */
export function withReportOptions(command: Command): Command {
  return command
    .option("--junit <file>", "write a JUnit report")
    .addOption(
      new Option("--markdown <file>", "write a summary for a CI job or a pull request").env("PODLESS_MARKDOWN"),
    )
    .addOption(
      new Option("--outputs <file>", "write the verdict, the reason and the run's id as NAME=VALUE lines").env(
        "PODLESS_OUTPUTS",
      ),
    )
    .hook("preAction", async () => {
      const options = command.opts<ReportOptions>();
      if (!wantsReports(options)) return;
      (await import("./reports/verdict.ts")).reserveReports(options, `podless ${command.name()}`);
    });
}

export function wantsReports({ junit, markdown, outputs }: ReportOptions): boolean {
  return (junit ?? markdown ?? outputs) !== undefined;
}

export function configOption(): Option {
  return new Option("--config <file>", "the configuration (default: ./podless.yaml, if there is one)").env(
    "PODLESS_CONFIG_FILE",
  );
}

export function urlOption(): Option {
  return new Option("--url <url>", "the address of a deployed stack, or of podless serve").env("PODLESS_URL");
}

export function outputOption(): Option {
  return new Option("-o, --output <format>", "print the result as JSON or YAML").choices(["json", "yaml"]);
}

export function portOption(port: number): Option {
  return new Option("--port <number>", "the port on 127.0.0.1; 0 picks a free one")
    .default(port)
    .argParser(wholeNumber(0, 65535));
}

/** An option's parser. The duration stays text, for `millisecondsOf` or a spec. */
export function duration(text: string): string {
  const { error } = durationText.safeParse(text);
  if (error) throw new InvalidArgumentError(error.issues.map(({ message }) => message).join(" "));
  return text;
}

/** A time without its zone would mean one thing on a laptop and another in CI. */
export function pastTime(text: string): Instant {
  const full = text
    .toUpperCase()
    .replace(" ", "T")
    .replace(/(T\d\d:\d\d)(?=[Z+-])/, "$1:00");
  if (!z.iso.datetime({ offset: true }).safeParse(full).success) {
    throw new InvalidArgumentError(
      "It must be a date, a time and a zone, as in 2026-12-01T14:00Z or 2026-12-01T15:00+01:00.",
    );
  }
  if (Date.parse(full) >= Date.now()) throw new InvalidArgumentError("It must be in the past.");
  return Date.parse(full);
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

/** The parser of an option that chooses what is judged. Of several the last would win, and its verdict pass for all. */
export function single(value: string, earlier?: string): string {
  if (earlier !== undefined) throw new InvalidArgumentError("It may be given only once: run the command for each.");
  return value;
}

/** The parser of an option that may be given several times. */
export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

/** The parser of `--arg name=value`. */
export function argument(text: string, earlier: readonly Argument[] = []): Argument[] {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("It must be name=value.");
  return [...earlier, { name, value }];
}
