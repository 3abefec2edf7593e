import { randomBytes } from "node:crypto";
import { callMoto, sendToMoto, type Stage } from "./stage.ts";

/** Creates the template's tables, queues, schedule groups and secrets in moto. */
export async function createStorage(stage: Stage): Promise<void> {
  const { resources, moto } = stage;
  for (const { name, properties } of tablesOf(stage)) {
    const { KeySchema, AttributeDefinitions, GlobalSecondaryIndexes, LocalSecondaryIndexes, BillingMode } = properties;
    const shape = { KeySchema, AttributeDefinitions, GlobalSecondaryIndexes, LocalSecondaryIndexes, BillingMode };
    await callMoto(stage, "dynamodb", "DynamoDB_20120810.CreateTable", { TableName: name, ...shape });
  }
  for (const { name } of resources("SQS::Queue")) {
    await callMoto(stage, "sqs", "AmazonSQS.CreateQueue", { QueueName: name });
  }
  for (const { name } of resources("Scheduler::ScheduleGroup")) {
    await sendToMoto(moto, "scheduler", "POST", `/schedule-groups/${name}`, {}, {});
  }
  for (const { name, properties } of resources("SecretsManager::Secret")) {
    await createSecret(stage, name, properties.SecretString ?? generated(properties.GenerateSecretString));
  }
}

export const tablesOf = ({ resources }: Stage) => [
  ...resources("DynamoDB::Table"),
  ...resources("DynamoDB::GlobalTable"),
];

export async function createSecret(stage: Stage, Name: string, SecretString: string): Promise<void> {
  await callMoto(stage, "secretsmanager", "secretsmanager.CreateSecret", { Name, SecretString });
}

/** Every item of every table, as DynamoDB spells it. */
export async function scanTables(stage: Stage): Promise<any[]> {
  const items = [];
  for (const { name: TableName } of tablesOf(stage)) {
    let ExclusiveStartKey: unknown;
    do {
      const page = await callMoto(stage, "dynamodb", "DynamoDB_20120810.Scan", { TableName, ExclusiveStartKey });
      items.push(...page.Items);
      ExclusiveStartKey = page.LastEvaluatedKey;
    } while (ExclusiveStartKey);
  }
  return items;
}

function generated({ PasswordLength = 32, SecretStringTemplate, GenerateStringKey }: any = {}): string {
  const password = randomBytes(PasswordLength).toString("hex").slice(0, PasswordLength);
  if (!SecretStringTemplate) return password;
  return JSON.stringify({ ...JSON.parse(SecretStringTemplate), [GenerateStringKey]: password });
}
