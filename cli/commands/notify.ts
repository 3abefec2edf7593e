import { Command } from "commander";
import { notificationKind } from "../../shared/kinds/notification/kind.ts";
import { NONE } from "../../shared/kinds/run.ts";
import { runToVerdict } from "../follow.ts";
import { configOption, outputOption, urlOption, type RunOptions } from "../options.ts";
import { withSession } from "../session.ts";
import { notificationView } from "../views/notification.ts";

export function notifyCommand(): Command {
  const test = new Command("test")
    .description("Send a test message, and show the service's answer. With --url, the stack sends it")
    .argument("<name>", "a target's name under notifications")
    .addOption(configOption())
    .addOption(urlOption())
    .addOption(outputOption())
    .action(sendTest);
  return new Command("notify").description("Try a notification target").addCommand(test);
}

async function sendTest(target: string, options: RunOptions): Promise<void> {
  const { apiVersion, name: kind } = notificationKind;
  const manifest = { apiVersion, kind, metadata: { name: target }, spec: { target } };
  const placement = { cluster: NONE, namespace: NONE };
  await withSession({ ...options, notify: !options.url }, {}, (session) =>
    runToVerdict(session, { placement, manifest, view: notificationView }, options),
  );
}
