import { RemovalPolicy } from "aws-cdk-lib/core";
import {
  type Attribute,
  AttributeType,
  BillingMode,
  type ITable,
  ProjectionType,
  Table,
} from "aws-cdk-lib/aws-dynamodb";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { Construct } from "constructs";
import {
  DUE_INDEX,
  INDEXES,
  NAME_INDEX,
  recordPrefix,
  runPrefix,
  SHARD_PREFIX,
  TABLE,
  TIME_INDEX,
} from "../shared/lambda/table.ts";
import type { Config } from "../shared/config/config.ts";
import type { AwsRight, Definition } from "../shared/engine/definition.ts";
import { PROBES } from "../shared/controller/doctor/check.ts";
import { ARRIVALS } from "../shared/controller/doctor/self-test.ts";
import { HEARTBEATS } from "../shared/controller/heartbeat.ts";
import { MATCHED_NAMESPACES } from "../shared/controller/matched-namespaces.ts";
import { answers, kindsWritten } from "./plan.ts";

export function createTable(scope: Construct, config: Config, key: IKey | undefined): ITable {
  if (config.existingTable !== undefined) return Table.fromTableName(scope, "Table", config.existingTable);
  const table = new Table(scope, "Table", {
    partitionKey: attribute(TABLE.partitionKey),
    sortKey: attribute(TABLE.sortKey),
    billingMode: BillingMode.PAY_PER_REQUEST,
    timeToLiveAttribute: TABLE.timeToLive,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    deletionProtection: config.deletionProtection,
    encryptionKey: key,
    // The history outlives the stack. Only a first deployment that rolls back takes its empty table with it.
    removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
  });
  for (const { name, partitionKey, sortKey, projected } of INDEXES) {
    table.addGlobalSecondaryIndex({
      indexName: name,
      partitionKey: attribute(partitionKey),
      sortKey: attribute(sortKey),
      projectionType: ProjectionType.INCLUDE,
      nonKeyAttributes: [...projected],
    });
  }
  return table;
}

/** A function reaches only the kinds of run and the types of record that it names. So it cannot forge another's verdict. */
export function tableRights(tableArn: string, definition: Definition): AwsRight[] {
  const { reads = [], records: { read = [], write = [] } = {} } = definition;
  const runsWritten = kindsWritten(definition).map(runPrefix);
  const runsRead = [...runsWritten, ...reads.map(({ name }) => runPrefix(name))];
  const recordsWritten = write.map(({ name }) => recordPrefix(name));
  const recordsRead = [...recordsWritten, ...read.map(({ name }) => recordPrefix(name))];
  const matches = definition.reconciles ? [recordPrefix(MATCHED_NAMESPACES.name)] : [];
  // The engine answers `doctor` for every reconciler.
  const probes = definition.reconciles ? [PROBES, ARRIVALS, HEARTBEATS].map(({ name }) => recordPrefix(name)) : [];
  // Only the API lists runs by time. That index mixes all kinds.
  const lists = answers(definition, "iam") && runsRead.length > 0;

  const right = (action: string, prefixes: readonly string[], index?: { name: string }): AwsRight[] => {
    const keys = [...new Set(prefixes)].map((prefix) => `${prefix}*`);
    const conditions = { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": keys } };
    const resources = [index ? `${tableArn}/index/${index.name}` : tableArn];
    return keys.length > 0 ? [{ actions: [`dynamodb:${action}`], resources, conditions }] : [];
  };
  return [
    ...right("GetItem", [...runsRead, ...recordsRead, ...matches]),
    ...right("PutItem", [...runsWritten, ...recordsWritten, ...probes]),
    ...right("DeleteItem", recordsWritten),
    ...right("Query", recordsRead),
    ...right("Query", runsRead, DUE_INDEX),
    ...(lists || definition.findsRunsByName ? right("Query", runsRead, NAME_INDEX) : []),
    ...(lists ? right("Query", [SHARD_PREFIX], TIME_INDEX) : []),
    // The self-test checks this, because a restored table does not expire its items.
    ...(lists ? [{ actions: ["dynamodb:DescribeTimeToLive"], resources: [tableArn] }] : []),
  ];
}

function attribute({ name, type }: { name: string; type: "S" | "N" }): Attribute {
  return { name, type: type === "S" ? AttributeType.STRING : AttributeType.NUMBER };
}
