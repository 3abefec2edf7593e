// What only a real account can tell. This is loaded for a self-test alone.

import { DescribeTimeToLiveCommand, DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { GetAccountSettingsCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { signed } from "../../../shared/aws-auth/sigv4.ts";
import { messageOf } from "../../../shared/base/errors.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { withTimeout } from "../../../shared/base/timeout.ts";
import type { CheckResult } from "../../../shared/engine/reconciler.ts";
import { CLIENT_OPTIONS, variable, type Variables } from "../../../shared/lambda/environment.ts";
import { TABLE } from "../../../shared/lambda/table.ts";
import { GRANTED_PATH } from "../routes.ts";

/** Room for a few reconcilers at their default cap of 20, beside the API and the webhooks. */
const ENOUGH_CONCURRENCY = 100;
const CALL_TIMEOUT_MS = 10 * SECOND;

type Finding = Omit<CheckResult, "check">;

export function checkAccount(env: Variables): Promise<CheckResult[]> {
  const lambda = new LambdaClient(CLIENT_OPTIONS);
  const checks = {
    grants: () => checkGrants(env, lambda),
    expiry: () => checkExpiry(env),
    concurrency: () => checkConcurrency(lambda),
  };
  return Promise.all(
    Object.entries(checks).map(async ([check, find]): Promise<CheckResult> => {
      try {
        return { check, ...(await find()) };
      } catch (error) {
        return { check, outcome: "warning", message: `could not be checked: ${messageOf(error)}` };
      }
    }),
  );
}

/** A grant for one namespace is a grant for some paths of a route. So API Gateway must judge the path, not the route. */
async function checkGrants(env: Variables, { config }: LambdaClient): Promise<Finding> {
  const signing = {
    service: "execute-api",
    region: await config.region(),
    credentials: await config.credentials(),
    at: Date.now(),
  };
  async function statusOf(path: string, sign: boolean): Promise<number> {
    const plain = { method: "GET", url: new URL(variable(env, "PODLESS_API_URL") + path), headers: {} };
    const { url, headers } = sign ? await signed(plain, signing) : plain;
    const response = await withTimeout(CALL_TIMEOUT_MS, (signal) => fetch(url, { headers, signal }));
    await response.body?.cancel();
    // This function answers 404 for both paths, so that is what getting through looks like.
    if (response.status !== 403 && response.status !== 404)
      throw new Error(`the API answered itself with ${response.status}`);
    return response.status;
  }
  const [granted, other, unsigned] = await Promise.all([
    statusOf(GRANTED_PATH, true),
    statusOf(`${GRANTED_PATH}-not`, true),
    statusOf(GRANTED_PATH, false),
  ]);
  if (unsigned !== 403) {
    const remedy =
      "Anyone can call this route. Set its authorization back to AWS_IAM, and look for other drift with `npx cdk drift`.";
    return { outcome: "failed", message: "the API lets in a call that has no signature", remedy };
  }
  if (granted === 404 && other === 403)
    return { outcome: "ok", message: "a grant for one path lets in that path, and no other" };
  return {
    outcome: "failed",
    message: other === 404 ? "a grant for one path lets in another" : "a grant for one path does not let in that path",
    remedy:
      "See whether another policy gives or denies execute-api:Invoke to the API function's role. If none does, do not rely on grants that name a cluster, a namespace or a kind.",
  };
}

async function checkExpiry(env: Variables): Promise<Finding> {
  const TableName = variable(env, "PODLESS_TABLE");
  const reply = await new DynamoDBClient(CLIENT_OPTIONS).send(new DescribeTimeToLiveCommand({ TableName }));
  const { TimeToLiveStatus = "", AttributeName } = reply.TimeToLiveDescription ?? {};
  if (TimeToLiveStatus.startsWith("ENABL") && AttributeName === TABLE.timeToLive)
    return { outcome: "ok", message: "the table deletes the runs that have expired" };
  return {
    outcome: "warning",
    message: "the table's TTL is off, as it is after a restore, so runs are kept for ever",
    remedy: `Run: aws dynamodb update-time-to-live --table-name ${TableName} --time-to-live-specification Enabled=true,AttributeName=${TABLE.timeToLive}`,
  };
}

async function checkConcurrency(lambda: LambdaClient): Promise<Finding> {
  const free = (await lambda.send(new GetAccountSettingsCommand())).AccountLimit?.UnreservedConcurrentExecutions;
  if (free === undefined) throw new Error("Lambda did not tell the account's limit");
  const message = `the account may run ${free} unreserved instances at once`;
  if (free >= ENOUGH_CONCURRENCY) return { outcome: "ok", message };
  return {
    outcome: "warning",
    message: `${message}, so the ticks can starve the API and the webhooks`,
    remedy:
      "Run: aws service-quotas request-service-quota-increase --service-code lambda --quota-code L-B99A9384 --desired-value 1000",
  };
}
