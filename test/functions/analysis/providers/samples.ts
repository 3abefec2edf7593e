import type { Reply } from "../../../lab/http-server.ts";
import type { Setting } from "./measuring.ts";

export const CREDENTIAL = "very-secret-credential";

export interface Sample {
  /** The provider's spec and credentials, for a server at `url`. */
  at: (url: string, overrides?: object) => [spec: object, setting: Setting];
  /** The request that the service's documentation, or Argo's source, calls for. */
  request: { method: string; path: string; query?: object; headers?: object; json?: object; form?: object };
  data: Reply;
  reading: object;
  empty: Reply;
  noData: object;
}

const SECONDS = 1796133600;
const error = { type: "judged", phase: "Error" };
export const fluxTable = (type: string, ...values: string[]) =>
  [
    `#datatype,string,long,dateTime:RFC3339,${type},string`,
    "#group,false,false,false,false,true",
    "#default,_result,,,,",
    ",result,table,_time,_value,host",
    ...values.map((value) => `,,0,2026-12-01T13:59:00Z,${value},"a,b"`),
    "",
  ].join("\r\n") + "\r\n";

const datadogAt =
  (config: object): Sample["at"] =>
  (address, overrides) => [
    { datadog: { ...config, ...overrides } },
    { secrets: { datadog: { address, "api-key": `${CREDENTIAL}\n`, "app-key": "application-key" } } },
  ];
const datadogHeaders = { "dd-api-key": CREDENTIAL, "dd-application-key": "application-key" };
export const columns = (...all: object[]) => ({
  json: { data: { type: "scalar_response", attributes: { columns: all } } },
});
export const nrql = (...results: object[]) => ({ json: { data: { actor: { account: { nrql: { results } } } } } });
export const promql = (resultType: string, result: unknown, more = {}) => ({
  json: { status: "success", data: { resultType, result }, ...more },
});

const samples = {
  prometheus: {
    at: (address, overrides) => [
      { prometheus: { address, query: "up", headers: [{ key: "X-Key", value: CREDENTIAL }], ...overrides } },
      {},
    ],
    request: {
      method: "POST",
      path: "/api/v1/query",
      form: { partial_response: "false", deny_partial_response: "1", query: "up", time: `${SECONDS}` },
    },
    data: promql(
      "vector",
      ["1", "0.0000001", "+Inf"].map((value) => ({ metric: {}, value: [SECONDS, value] })),
    ),
    reading: { result: [1, 1e-7, Infinity], value: "[1,0.0000001,+Inf]" },
    empty: promql("vector", []),
    noData: { result: [], value: "[]" },
  },

  web: {
    at: (url, overrides) => [
      {
        web: {
          url: `${url}/health?v=2`,
          jsonPath: "{.checks[*]}",
          headers: [{ key: "X-Key", value: CREDENTIAL }],
          ...overrides,
        },
      },
      {},
    ],
    request: { method: "GET", path: "/health", query: { v: "2" }, headers: { "x-key": CREDENTIAL } },
    data: { json: { checks: [{ ok: true, name: "<db>" }] } },
    reading: { result: { ok: true, name: "<db>" }, value: '{"name":"\\u003cdb\\u003e","ok":true}' },
    empty: { json: { checks: [] } },
    noData: error,
  },

  "datadog v1": {
    at: datadogAt({ query: "avg:errors{*}" }),
    request: {
      method: "GET",
      path: "/api/v1/query",
      query: { query: "avg:errors{*}", from: `${SECONDS - 300}`, to: `${SECONDS}` },
      headers: datadogHeaders,
    },
    data: {
      json: {
        status: "ok",
        series: [
          {
            pointlist: [
              [1e12, 0.5],
              [2e12, 0.25],
            ],
          },
        ],
      },
    },
    reading: { result: 0.25, value: "0.25" },
    empty: { json: { status: "ok", series: [] } },
    noData: { result: null, value: "[]" },
  },

  "datadog v2": {
    at: datadogAt({
      apiVersion: "v2",
      interval: "1m",
      queries: { a: "sum:errors{*}", b: "sum:hits{*}" },
      formula: "a/b",
    }),
    request: {
      method: "POST",
      path: "/api/v2/query/scalar",
      headers: { ...datadogHeaders, "content-type": "application/json" },
      json: {
        data: {
          type: "scalar_request",
          attributes: {
            from: (SECONDS - 60) * 1000,
            to: SECONDS * 1000,
            queries: [
              { data_source: "metrics", name: "a", query: "sum:errors{*}", aggregator: "last" },
              { data_source: "metrics", name: "b", query: "sum:hits{*}", aggregator: "last" },
            ],
            formulas: [{ formula: "a/b" }],
          },
        },
      },
    },
    data: columns({ name: "a/b", type: "number", values: [0.02], meta: { unit: null } }),
    reading: { result: 0.02, value: "0.02" },
    empty: columns({ name: "a/b", type: "number", values: [null] }),
    noData: { result: null, value: "[]" },
  },

  newRelic: {
    at: (url, overrides) => [
      { newRelic: { query: "FROM Transaction SELECT count(*)", ...overrides } },
      {
        secrets: {
          newrelic: { "personal-api-key": CREDENTIAL, "account-id": "12345", "base-url-nerdgraph": `${url}/graphql` },
        },
      },
    ],
    request: {
      method: "POST",
      path: "/graphql",
      headers: { "api-key": CREDENTIAL },
      json: { variables: { accountId: 12345, query: "FROM Transaction SELECT count(*)", timeout: 5 } },
    },
    data: nrql({ count: 7 }),
    reading: { result: { count: 7 }, value: '{"count":7}' },
    empty: nrql(),
    noData: error,
  },

  wavefront: {
    at: (address, overrides) => [
      { wavefront: { address, query: "ts(errors)", ...overrides } },
      { secrets: { "wavefront-api-tokens": { [address]: CREDENTIAL } } },
    ],
    request: {
      method: "GET",
      path: "/api/v2/chart/api",
      query: { q: "ts(errors)", s: `${SECONDS}000`, e: `${SECONDS}000`, g: "s", p: "1", i: "true" },
      headers: { authorization: `Bearer ${CREDENTIAL}` },
    },
    data: {
      json: {
        timeseries: [
          {
            label: "errors",
            data: [
              [SECONDS - 60, 9],
              [SECONDS - 5, 1.234],
              [SECONDS + 9, 7],
            ],
          },
        ],
      },
    },
    reading: { result: 1.234, value: "1.23", metadata: { timestamps: `${SECONDS - 5}`, drift: "-5" } },
    empty: { json: { query: "ts(errors)", warnings: "No metrics matching: [errors]" } },
    noData: { ...error, metadata: { warnings: "No metrics matching: [errors]" } },
  },

  graphite: {
    at: (url, overrides) => [
      {
        graphite: {
          address: `${url.replace("//", `//me:${CREDENTIAL}@`)}/graphite/`,
          query: "target=sum(\n a.*\n)&from=-5min&format=png",
          ...overrides,
        },
      },
      {},
    ],
    request: { method: "GET", path: "/graphite/render", query: { target: "sum(a.*)", from: "-5min", format: "json" } },
    data: {
      json: [
        {
          target: "a",
          datapoints: [
            [1.5, 1],
            [null, 2],
            [0, 3],
          ],
        },
      ],
    },
    reading: { result: [1.5, 0], value: "[1.500000,0.000000]" },
    empty: { json: [] },
    noData: error,
  },

  influxdb: {
    at: (address, overrides) => [
      { influxdb: { profile: "metrics", query: 'from(bucket: "b")', ...overrides } },
      { secrets: { metrics: { address, authToken: CREDENTIAL, org: "a&b" } } },
    ],
    request: {
      method: "POST",
      path: "/api/v2/query",
      query: { org: "a&b" },
      headers: { authorization: `Token ${CREDENTIAL}`, "content-type": "application/json" },
      json: { query: 'from(bucket: "b")', type: "flux", now: "2026-12-01T14:00:00.000Z" },
    },
    data: { body: fluxTable("double", "0.5", "2000000") + fluxTable("long", "2000000") },
    reading: { result: [0.5, 2e6, 2e6], value: "[0.5 2e+06 2000000]" },
    empty: { body: "\r\n" },
    noData: error,
  },

  skywalking: {
    at: (address, overrides) => [
      { skywalking: { address, query: "query ($duration: Duration!) { apdex }", interval: "5m", ...overrides } },
      {},
    ],
    request: {
      method: "POST",
      path: "/graphql",
      json: { variables: { duration: { start: "2026-12-01 1355", end: "2026-12-01 1400", step: "MINUTE" } } },
    },
    data: { json: { data: { apdex: { values: [{ value: 9950 }] } } } },
    reading: { result: { apdex: { values: [{ value: 9950 }] } }, value: '{"apdex":{"values":[{"value":9950}]}}' },
    empty: { json: { data: null } },
    noData: error,
  },

  cloudWatch: {
    at: (url, overrides) => [
      { cloudWatch: { metricDataQueries: [{ id: "rate", expression: "errors / requests" }], ...overrides } },
      { env: { AWS_ENDPOINT_URL: url, AWS_REGION: "eu-west-1" } },
    ],
    request: { method: "POST", path: "/", json: { StartTime: SECONDS - 300, EndTime: SECONDS } },
    data: {
      json: {
        MetricDataResults: [
          { Id: "rate", Label: "r", Timestamps: [SECONDS, SECONDS - 60], Values: [1, 2.5], StatusCode: "Complete" },
        ],
      },
    },
    reading: {
      result: [
        { Id: "rate", Values: [1, 2.5], Timestamps: [new Date(SECONDS * 1000), new Date((SECONDS - 60) * 1000)] },
      ],
      value: "[[1 2.5]]",
    },
    empty: {
      json: {
        MetricDataResults: [{ Id: "rate", Label: "r", Timestamps: [], Values: [], StatusCode: "Complete" }],
        Messages: [],
      },
    },
    noData: { value: "[[]]" },
  },
} satisfies Record<string, Sample>;
export const SAMPLES: Record<keyof typeof samples, Sample> = samples;

const side = (scope: string) => ({ scope, region: "eu", step: 60 });

export const kayentaAt: Sample["at"] = (address, overrides) => [
  {
    kayenta: {
      address,
      application: "shop",
      canaryConfigName: "latency",
      metricsAccountName: "metrics",
      configurationAccountName: "configs",
      storageAccountName: "storage",
      threshold: { pass: 90, marginal: 75 },
      scopes: [{ name: "default", controlScope: side("stable"), experimentScope: side("canary") }],
      ...overrides,
    },
  },
  { interval: "5m" },
];
