# podless chaos plan --config examples/chaos/podless.yaml
clusters:
  prod:
    eks: { name: prod }
    namespaces: [shop]
    egress: ["http://prometheus.monitoring:9090"]
    analysis: {} # A guard is an analysis.
    chaos:
      dryRun: true # Read a week of dry runs, then make this false.
      timeZone: Europe/Berlin
      windows: [{ days: [Tue, Thu], from: "10:00", to: "16:00" }]
      excludeDates: [{ from: "2030-12-20", to: "2031-01-06" }]
      guard: [shop/checkout-errors] # guard.yaml
      groups:
        - { karpenter: default, period: 6h }
        - { eks: system, period: 24h }
