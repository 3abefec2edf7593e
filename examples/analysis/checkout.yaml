# The analysis that `npm start` runs. To run it yourself:
#   npm run shop
#   podless analyze examples/analysis/checkout.yaml --arg url=http://127.0.0.1:8003
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: checkout
spec:
  args:
    - name: url
  metrics:
    - name: success-rate
      interval: 1s
      count: 5
      failureLimit: 1
      successCondition: result >= 0.95
      provider:
        web:
          url: "{{args.url}}/stats"
          jsonPath: "{$.successRate}"
    - name: median-latency-ms
      interval: 1s
      count: 5
      failureLimit: 1
      successCondition: result < 500
      provider:
        web:
          url: "{{args.url}}/stats"
          jsonPath: "{$.medianMs}"
