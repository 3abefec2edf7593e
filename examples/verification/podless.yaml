# The triggers need a deployed stack or `podless serve`. `podless verify` needs only the keys above them.
clusters:
  staging:
    eks: { name: staging }
    namespaces: [shop]
    egress: ["http://prometheus.monitoring:9090"]
    analysis: {}
    stageHealth: {}
    helmTest: {}
    chaos:
      dryRun: true # The step "survives" cannot pass until this is false.
      groups: [{ karpenter: default, period: 720h }]
    verification:
      triggers:
        - name: checkout
          stage: shop/staging # Its Freight's commit becomes the argument "revision".
          files: [checkout.yaml, error-rate.yaml]
          labels: { team: payments }
        - name: cart
          release: shop/cart
          spec:
            steps: [{ name: smoke, helmTest: { release: cart } }]
        - name: nightly
          cron: "0 2 * * *"
          timeZone: Europe/Berlin
          spec:
            steps:
              - { name: healthy, health: { stage: staging } }
              - { name: smoke, helmTest: { release: cart } }
