# podless health -f examples/stage-health/saved.yaml
# A Stage and its Applications, as `kubectl get -o yaml` saves them, less the fields that play no part.
apiVersion: kargo.akuity.io/v1alpha1
kind: Stage
metadata:
  name: staging
  namespace: shop
spec:
  promotionTemplate:
    spec:
      steps:
        - uses: argocd-update
status:
  freightHistory:
    - id: c41d7e9
      items:
        Warehouse/main:
          name: f08b2e7
  lastPromotion:
    name: staging.01j2y4
    status:
      phase: Succeeded
      healthChecks:
        - uses: argocd-update
          config:
            apps:
              - name: checkout
                desiredRevisions: [9fceb02d0ae598e95dc970b74767f19372d61af8]
              - name: cart
                desiredRevisions: [1.4.2]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: checkout
  namespace: argocd
spec:
  source:
    repoURL: https://git.example.com/shop/deploy.git
status:
  health:
    status: Healthy
  sync:
    status: Synced
    revision: 9fceb02d0ae598e95dc970b74767f19372d61af8
  reconciledAt: "2026-03-01T10:00:20Z"
  operationState:
    phase: Succeeded
    finishedAt: "2026-03-01T10:00:10Z"
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: cart
  namespace: argocd
spec:
  source:
    repoURL: https://charts.example.com
    chart: cart
status:
  health:
    status: Healthy
  sync:
    status: Synced
    revision: 1.4.1
  reconciledAt: "2026-03-01T10:00:20Z"
  operationState:
    phase: Succeeded
    finishedAt: "2026-03-01T09:12:44Z"
