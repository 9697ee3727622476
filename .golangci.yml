version: "2"
run:
  timeout: 15m
  build-tags: [live]
  allow-parallel-runners: true
linters:
  enable:
    - bodyclose
    - contextcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gosec
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - unconvert
    - unparam
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(schema\.ResourceDiff\.ForceNew|customdiff\.ForceNewIf.*)$
          msg: it fails on a value that is unknown, and edits the schema that all plans share; use Call.Replace
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests run programs, open files and hold passwords of their own making.
      - path: (_test\.go|internal/testing/acctest/)
        linters: [gosec]
        text: G(101|117|204|302|304|306|404|70[0-9])
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/fleetpool]
