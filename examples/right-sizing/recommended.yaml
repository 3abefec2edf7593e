# What each container should request. Without this file, podless works it out from Prometheus.
proxy:
  requests: { cpu: 120m, memory: 48Mi }
app:
  requests: { cpu: 400m, memory: 1536Mi }
