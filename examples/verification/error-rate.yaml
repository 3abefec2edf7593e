apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: error-rate
spec:
  args:
    - name: count
      value: "4"
  metrics:
    - name: success-rate
      interval: 30s
      count: "{{args.count}}"
      # A release that serves nothing has not passed.
      successCondition: len(result) > 0 && result[0] >= 0.99
      provider:
        prometheus:
          address: http://prometheus.monitoring:9090
          query: |
            sum(rate(http_requests_total{service="checkout", code!~"5.."}[1m]))
            / sum(rate(http_requests_total{service="checkout"}[1m]))
