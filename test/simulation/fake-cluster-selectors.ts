import type { KubernetesObject, Selection } from "../../shared/kubernetes/cluster.ts";

/** Whether the API server would list this object for these selectors. */
export function selects({ namespace, labelSelector = "", fieldSelector = "" }: Selection, object: KubernetesObject) {
  const label = (key: string) => new Map(Object.entries(object.metadata.labels ?? {})).get(key);
  const field = (path: string) => String(path.split(".").reduce((value: any, key) => value?.[key], object) ?? "");
  return (
    (namespace === undefined || object.metadata.namespace === undefined || object.metadata.namespace === namespace) &&
    termsOf(labelSelector).every((term) => holds(term, label)) &&
    termsOf(fieldSelector).every((term) => holds(term, field))
  );
}

function termsOf(selector: string) {
  return (selector.match(/(?:[^,(]|\([^)]*\))+/g) ?? []).map((term) => term.trim());
}

function holds(term: string, valueOf: (key: string) => string | undefined) {
  const [, key, operator, operand] = /^([\w./-]+)\s*(!=|==|=|\snotin\b|\sin\b)\s*(.*)$/.exec(term) ?? [];
  if (key === undefined)
    return term.startsWith("!") ? valueOf(term.slice(1)) === undefined : valueOf(term) !== undefined;
  const values = operand!.replace(/[()\s]/g, "").split(",");
  return values.some((value) => value === valueOf(key)) !== /!=|notin/.test(operator!);
}
