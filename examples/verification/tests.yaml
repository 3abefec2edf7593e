# Argo CD stores no Helm release, so the tests come from the rendered chart:
#   helm template checkout ./chart --namespace shop --show-only 'templates/tests/*' > tests.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: checkout-smoke
  annotations:
    helm.sh/hook: test
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: smoke
          image: busybox:1.37
          command: [wget, -qO-, "http://checkout/healthz"]
