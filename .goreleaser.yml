version: 2
project_name: terraform-provider-fleetpool

builds:
  - id: provider
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: &env [CGO_ENABLED=0]
    flags: &flags [-trimpath]
    ldflags: &ldflags ["-s -w -X main.version={{ .Version }}"]
    goos: &goos [linux, darwin, windows]
    goarch: &goarch [amd64, arm64]
  - id: sim
    main: ./cmd/fleetpool-sim
    binary: fleetpool-sim
    env: *env
    flags: *flags
    ldflags: *ldflags
    goos: *goos
    goarch: *goarch

archives:
  - id: provider
    ids: [provider]
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [README.md]
  - id: sim
    ids: [sim]
    formats: [zip]
    name_template: "fleetpool-sim_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [docs/guides/simulator.md]

checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

snapshot:
  version_template: "{{ .Env.VERSION }}"

release:
  extra_files: *manifest

changelog:
  disable: true
