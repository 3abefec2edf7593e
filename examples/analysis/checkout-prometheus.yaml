# For a Prometheus that scrapes the example service (npm run shop):
#   podless analyze examples/analysis/checkout-prometheus.yaml --arg version=v3
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: checkout-success-rate
  annotations:
    # A canary that has had no traffic yet has not passed, and has not failed either.
    podless.dev/no-data: wait
spec:
  args:
    - name: version
    - name: prometheus
      value: http://127.0.0.1:9090
    - name: interval
      value: 15s
  metrics:
    - name: success-rate
      interval: "{{args.interval}}"
      count: 4
      failureLimit: 1
      successCondition: result[0] >= 0.95
      provider:
        prometheus:
          address: "{{args.prometheus}}"
          query: |
            sum(rate(http_requests_total{service="checkout",version="{{args.version}}",code!~"5.."}[1m]))
            /
            sum(rate(http_requests_total{service="checkout",version="{{args.version}}"}[1m]))
