# What the stack expects to find, for `fleetpool-sim --seed`. seed.tfvars has the same names.
tmc:
  cluster_classes:
    - name: shop-standard
      worker_classes: [shop-worker]
      variables:
        - name: vmClass
          required: true
          schema:
            type: string
            enum: [best-effort-small, best-effort-medium, best-effort-large, gpu-large]
        - name: storageClass
          required: true
          schema: {type: string, enum: [vsan-gold]}
        - name: nodePoolLabels
          schema:
            type: array
            items:
              type: object
              properties: {key: {type: string}, value: {type: string}}
        - name: nodePoolTaints
          schema:
            type: array
            items:
              type: object
              required: [key, effect]
              properties:
                key: {type: string}
                value: {type: string}
                effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}

aws:
  launch_templates:
    - {name: checkout-nodes, versions: 4}
