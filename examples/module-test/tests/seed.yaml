rosa:
  instance_types: [m7g.xlarge]
  clusters:
    - id: 2f9k
      hosted: true
      version: 4.18.20
      subnets: [subnet-77]
      security_groups: [sg-77]
