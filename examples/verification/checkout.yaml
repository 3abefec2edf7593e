# From this folder:
#   podless verify checkout.yaml error-rate.yaml --arg revision=$(git rev-parse HEAD)
apiVersion: podless.dev/v1alpha1
kind: Verification
metadata:
  name: checkout
  namespace: shop
spec:
  args:
    - name: revision
  steps:
    # The Stage holds this very commit, and what Kargo rendered from it is running and healthy.
    - name: synced
      health: { stage: staging, revision: "{{args.revision}}" }
      timeout: 10m
    - parallel:
        - name: smoke
          helmTest: { release: checkout, files: [tests.yaml] }
        - name: errors
          analysis: { templates: [{ templateName: error-rate }] }
    # It keeps serving while a node is taken away.
    - parallel:
        - name: survives
          chaos: { group: default }
        - name: errors meanwhile
          analysis:
            templates: [{ templateName: error-rate }]
            args: [{ name: count, value: "20" }]
