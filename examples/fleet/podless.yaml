# Every capability, for one cluster: npx cdk synth -c config=examples/fleet/podless.yaml
# `podless init` writes a file for your own clusters.

# account: "111111111111" # the stack's account and Region: by default those of your credentials
# region: eu-west-1
# alarmTopic: arn:aws:sns:eu-west-1:111111111111:pager
# vpc: { id: vpc-0abc, subnets: [subnet-0a, subnet-0b] } # for private endpoints

defaults:
  namespaces: [shop]
  egress: ["http://prometheus.monitoring:9090"]
  analysis: {}
  workloadHealth: {}
  stageHealth: { argoCD: { namespace: argocd } }
  helmTest: {}
  chaos: { dryRun: true, groups: [{ karpenter: default, period: 24h }] }
  podScaler: { mode: report, prometheus: { address: "http://prometheus.monitoring:9090" } }

clusters:
  prod: { eks: { name: prod } } # add `account` and `region` where they are not the stack's
