# kubectl apply -f examples/chaos/guard.yaml
# A drill starts it again each time it passes, so it is short: harm is noticed when a run of it fails.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: checkout-errors
  namespace: shop
spec:
  metrics:
    - name: success-rate
      interval: 15s
      count: 3
      # No traffic at all is harm too.
      successCondition: len(result) > 0 && result[0] >= 0.99
      provider:
        prometheus:
          address: http://prometheus.monitoring:9090
          query: |
            sum(rate(http_requests_total{service="checkout", code!~"5.."}[1m]))
            / sum(rate(http_requests_total{service="checkout"}[1m]))
