import fc from "fast-check";

/** In rising order, so that an index can keep a request under its limit. */
const LADDERS = {
  cpu: ["0", "1m", "100m", "333m", "1", "1500m", "2", "4", "8", "12", "20"],
  memory: ["0", "1M", "64Mi", "500M", "1G", "1Gi", "1.2Gi", "2Gi", "8Gi", "24Gi", "40Gi"],
};
const NAMES = ["init", "proxy", "late", "app", "helper", "mesh"];

const maybe = <T>(arbitrary: fc.Arbitrary<T>, freq = 3) => fc.option(arbitrary, { nil: undefined, freq });
const rung = (min = 0, max = 10) => fc.integer({ min, max });
const both = <T>(arbitrary: fc.Arbitrary<T>) => fc.record({ cpu: arbitrary, memory: arbitrary });
const texts = (cpu?: number, memory?: number) => ({
  cpu: LADDERS.cpu[cpu ?? -1],
  memory: LADDERS.memory[memory ?? -1],
});
const plain = (value: unknown): any => JSON.parse(JSON.stringify(value));

const share = fc.tuple(maybe(rung(0, 9), 5), maybe(rung(0, 3))).map(([request, headroom]) => ({
  request,
  limit: headroom === undefined ? undefined : Math.min(10, (request ?? 3) + headroom),
}));
const resources = both(share).map(({ cpu, memory }) => ({
  requests: texts(cpu.request, memory.request),
  limits: texts(cpu.limit, memory.limit),
}));
const container = (name: string, more = {}) =>
  maybe(resources, 8).map((stated) => ({ name, image: "none", resources: stated, ...more }));

export const podSpecs = fc
  .record({
    initContainers: fc.tuple(
      maybe(container("init"), 2),
      maybe(container("proxy", { restartPolicy: "Always" }), 2),
      maybe(container("late"), 2),
    ),
    containers: fc.tuple(container("app"), maybe(container("helper"), 2)),
    priorityClassName: fc.constantFrom(undefined, undefined, undefined, "low"),
    resources: fc.constantFrom(...Array(9).fill(undefined), { requests: { cpu: "20", memory: "40Gi" } }),
  })
  .map(({ initContainers, containers, ...rest }) =>
    plain({ ...rest, initContainers: initContainers.filter(Boolean), containers: containers.filter(Boolean) }),
  );

/** Annotations that have a webhook before or after ours add the container "mesh". */
export const injections = maybe(fc.tuple(fc.constantFrom("before", "after"), maybe(resources)), 2).map(
  (injection) => injection && { [`inject-${injection[0]}`]: JSON.stringify(injection[1] ?? {}) },
);

export const recommendations = fc
  .dictionary(fc.constantFrom(...NAMES), both(maybe(rung(1), 6)), { minKeys: 4 })
  .map((all) =>
    plain(Object.fromEntries(Object.entries(all).map(([name, one]) => [name, texts(one.cpu, one.memory)]))),
  );

const bound = (min: number, max: number) => both(maybe(rung(min, max), 2)).map(({ cpu, memory }) => texts(cpu, memory));
const rule = (type: string) =>
  fc.record(
    {
      type: fc.constant(type),
      min: bound(1, 2),
      max: bound(type === "Pod" ? 8 : 7, 10),
      maxLimitRequestRatio: both(maybe(fc.constantFrom("1500m", "2", "3", "20"), 2)),
      ...(type === "Container" && { default: bound(5, 7), defaultRequest: bound(4, 5) }),
    },
    { requiredKeys: ["type"] },
  );

/** The `spec.limits` of a LimitRange. */
export const limitRules = fc
  .tuple(maybe(rule("Container")), maybe(rule("Pod"), 2))
  .map((rules) => plain(rules.filter(Boolean)));
