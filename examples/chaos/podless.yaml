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
        - { eks: system, schedule: "30 10 * * Tue" }
        - name: spot-reclaim
          karpenter: default
          select: { labels: { karpenter.sh/capacity-type: spot }, workload: shop/deployment/checkout }
          fault: terminate
          notice: 2m
          schedule: "0 14 * * Thu"
        - { name: checkout-pods, pods: shop/deployment/checkout, schedule: "0 12 * * Tue" }
        - { name: zone-a, zone: eu-west-1a, hold: 10m, period: never } # For a game day: podless chaos run zone-a
