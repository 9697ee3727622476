tmc:
  cluster_groups: [retail]
  cluster_classes:
    - name: shop-standard
      worker_classes: [shop-worker]
      variables:
        - name: tier
          required: true
          schema:
            openAPIV3Schema: {type: string, enum: [gold, silver]}
        - name: disks
          schema:
            type: object
            properties:
              gib: {type: integer, minimum: 10, default: 40}
  clusters:
    - &shop {name: shop, management_cluster: m, provisioner: p, pools: [{name: web, nodes: 4}]}
    - {<<: *shop, name: modern, cluster_class: shop-standard, variables: {tier: gold, disks: {}}, version: v1.31.4+vmware.1}
    - {<<: *shop, name: cloud, kind: tkg_aws, cluster_group: labs}
    - {name: outside, kind: attached}
rosa:
  instance_types: [m7g.xlarge, {name: r8g.metal-24xl, vcpus: 96, memory_gib: 768}]
  versions: [4.18.9]
  clusters:
    - id: 2f9k
      hosted: true
      version: 4.18.20
      subnets: [subnet-77, {id: subnet-78, zone: us-east-2b}]
      security_groups: [sg-77]
      pools: [{name: api, nodes: 2, instance_type: m7g.xlarge, version: 4.18.3}]
    - {id: 0123, subnets: [subnet-79]}
aws:
  instance_types: [m7i.2xlarge]
  launch_templates: [eks-nodes, {name: workers, versions: 2}]
pf9:
  tenants: [labs]
  versions: [1.30.4-pmk.12]
  nodes: [rack-1, {name: rack-2, uuid: 0B1E0000-0000-4000-8000-000000000002, ip: 10.0.0.2}, rack-3]
  clusters: [{name: edge, version: 1.30.1-pmk.3, masters: [rack-1], workers: [rack-2]}]
kubernetes:
  namespaces: [platform]
workload:
  apps:
    - {name: cart, kind: StatefulSet, replicas: 2, min_available: 1, runs_on: [api], start: 1ms, volume_zone: us-east-2b, requests: {cpu: 1}}
    - {name: huge, runs_on: [api], node_selector: {kubernetes.io/arch: arm64}, tolerates: [gpu], requests: {memory: 1Ti}, mishap: {on: [api], delay: 1s}}
