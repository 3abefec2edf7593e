import { it, onTestFinished } from "vitest";
import { eventually } from "../lab/eventually.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { startCluster } from "../nodes/cluster.ts";
import { readerOf } from "./cluster.ts";
import { openGuide } from "./guide.ts";

/** The text of a message's blocks, which is what Slack shows. */
const textOf = (node: any): string =>
  node.elements?.map(textOf).join(node.type === "rich_text" ? "\n" : "") ?? node.text;

it("a bad rollout is undone and Slack is told, as the guide shows", { timeout: 600_000 }, async () => {
  const [kube, slack] = await Promise.all([startCluster(), startHttpServer(() => ({ body: "ok" }))]);
  onTestFinished(async () => {
    await Promise.all([kube.stop(), slack.stop()]);
  });
  const replace = { "https://hooks.slack.com": slack.url, '"nginx"': '"busybox"' };
  const guide = openGuide("protect-a-deployment", await readerOf(kube, replace));

  await guide.follow({ before: "kubectl -n shop delete" });
  const message = await eventually(() => slack.requests.find(({ body }) => body.includes("❌")) ?? false);
  guide.shows(JSON.parse(message.body).blocks.map(textOf).join("\n"), "❌");
  await guide.follow();
});
