# podless admit -f examples/right-sizing/checkout.yaml --recommendations examples/right-sizing/recommended.yaml
apiVersion: apps/v1
kind: Deployment
metadata: { name: checkout, namespace: shop }
spec:
  selector:
    matchLabels: { app: checkout }
  template:
    metadata:
      labels: { app: checkout }
    spec:
      initContainers:
        - name: proxy
          image: registry.example.com/proxy:2.1
          restartPolicy: Always
          resources:
            requests: { cpu: 10m, memory: 64Mi }
      containers:
        - name: app
          image: registry.example.com/checkout:1.4.0
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: checkout, namespace: shop }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: checkout }
  maxReplicas: 10
  metrics:
    - type: ContainerResource
      containerResource:
        name: cpu
        container: app
        target: { type: Utilization, averageUtilization: 70 }
