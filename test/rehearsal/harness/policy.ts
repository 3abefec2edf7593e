/** One thing that a call needs to be allowed. */
export interface Access {
  action: string;
  resource: string;
  /** Values of IAM's condition keys. */
  context?: Readonly<Record<string, string | readonly string[] | undefined>>;
}

export type Principal = { arn: string } | { service: string };

type Decision = "Allow" | "Deny" | undefined;

const many = <T>(value: T | readonly T[] | undefined): T[] => (value === undefined ? [] : ([value].flat() as T[]));

export const accountOf = (arn: string) => arn.split(":")[4] ?? "";

/**
 * IAM's rule within one set of statements: a Deny wins, and else it takes an Allow. What this does not understand is
 * an error, so that no policy is taken to allow more than it does.
 */
export function decide(statements: readonly any[], principal: Principal, access: Access): Decision {
  const effects = statements.filter((each) => applies(each, principal, access)).map(({ Effect }) => Effect);
  return effects.includes("Deny") ? "Deny" : effects.includes("Allow") ? "Allow" : undefined;
}

function applies(statement: any, principal: Principal, { action, resource, context = {} }: Access): boolean {
  const { Sid, Effect, Action, Resource, Principal, Condition = {}, ...unknown } = statement;
  if (Object.keys(unknown).length > 0) throw new Error(`The rehearsal cannot judge ${JSON.stringify(unknown)}.`);
  return (
    many<string>(Action).some((pattern) => like(action.toLowerCase(), pattern.toLowerCase())) &&
    // A trust policy names no resource, and an identity's policy no principal.
    (Resource === undefined ? Principal !== undefined : many<string>(Resource).some((each) => like(resource, each))) &&
    (Principal === undefined || names(Principal, principal)) &&
    Object.entries<object>(Condition).every(([operator, keys]) =>
      Object.entries(keys).every(([key, wanted]) => holds(operator, valuesOf(context, key), many(wanted).map(String))),
    )
  );
}

function names(named: any, principal: Principal): boolean {
  if (named === "*" || many(named.AWS).includes("*")) return true;
  if ("service" in principal) return many(named.Service).includes(principal.service);
  const account = accountOf(principal.arn);
  return many<string>(named.AWS).some((each) =>
    [principal.arn, account, `arn:aws:iam::${account}:root`].includes(each),
  );
}

function valuesOf(context: NonNullable<Access["context"]>, key: string): string[] {
  return many(Object.entries(context).find(([name]) => name.toLowerCase() === key.toLowerCase())?.[1]);
}

const equal = (value: string, wanted: string) => value === wanted;
const COMPARISONS: Partial<Record<string, typeof equal>> = {
  StringEquals: equal,
  StringLike: like,
  ArnEquals: arnLike,
  ArnLike: arnLike,
  Bool: equal,
};

function holds(operator: string, values: string[], wanted: string[]): boolean {
  if (operator === "Null") return wanted.includes(String(values.length === 0));
  const [, set, name = "", ifExists] = /^(?:(ForAllValues|ForAnyValue):)?(.+?)(IfExists)?$/.exec(operator) ?? [];
  const negated = name.includes("Not");
  const compare = COMPARISONS[name.replace("Not", "")];
  if (!compare) throw new Error(`The rehearsal cannot judge the condition ${operator}.`);
  const fits = (value: string) => wanted.some((each) => compare(value, each)) !== negated;
  if (set === "ForAllValues") return values.every(fits);
  if (values.length === 0) return ifExists !== undefined || (negated && set === undefined);
  return values.some(fits);
}

function like(text: string, pattern: string): boolean {
  const source = pattern
    .replace(/[.+^${}()|[\]\\]/g, "\\$&")
    .replaceAll("*", ".*")
    .replaceAll("?", ".");
  return new RegExp(`^${source}$`, "s").test(text);
}

/** Part by part, so that a wildcard cannot reach from the Region into the account. */
function arnLike(arn: string, pattern: string): boolean {
  const parts = (text: string) => [...text.split(":").slice(0, 5), text.split(":").slice(5).join(":")];
  return parts(pattern).every((part, index) => like(parts(arn)[index] ?? "", part));
}
