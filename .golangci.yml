version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
    rules:
      # The protocol versions that we serve have roots, and hosts rely on them.
      - linters: [staticcheck]
        text: "SA1019: .*the roots feature is deprecated"
formatters:
  enable:
    - gofmt
