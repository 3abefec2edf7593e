import { destinationsFor } from "../../../shared/http/egress.ts";
import type { ProviderContext } from "./provider.ts";

/** A spec cannot name a Region. It is the one whose CloudWatch the run's `egress` lists, or else the ambient one. */
export async function cloudWatchEndpoint({
  via,
  context,
  environment: { env },
}: ProviderContext): Promise<{ url: string; region: string }> {
  const listed = destinationsFor(context.config, via).find(({ aws }) => aws?.service === "monitoring");
  const region = listed?.aws?.region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || (await profileRegion()));
  const standard = `https://monitoring.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
  return { url: env.AWS_ENDPOINT_URL_CLOUDWATCH || env.AWS_ENDPOINT_URL || (listed?.url.href ?? standard), region };
}

async function profileRegion(): Promise<string> {
  const { ambientRegion } = await import("../../../shared/aws/ambient.ts");
  return ambientRegion().catch(() => {
    throw new Error("no Region is known. Set AWS_REGION, or list CloudWatch's address under egress");
  });
}
