# Makes the archives and their checksums in dist/. See docs/internals/architecture.md.
version: 2
project_name: cli-bridge

before:
  hooks:
    - sh -c 'rm -rf .release && mkdir -p .release/completions'
    - go build -ldflags "-X cli-bridge/cmd/internal/terminal.release=v{{ .Version }}" -o .release/cli-bridge ./cmd/cli-bridge
    # With no config, so that no workflow of whoever releases hides a built-in one.
    - env XDG_CONFIG_HOME=/nonexistent .release/cli-bridge man .release/man
    - sh -c '.release/cli-bridge completion bash > .release/completions/cli-bridge.bash'
    - sh -c '.release/cli-bridge completion zsh > .release/completions/_cli-bridge'
    - sh -c '.release/cli-bridge completion fish > .release/completions/cli-bridge.fish'
    - sh -c '.release/cli-bridge completion powershell > .release/completions/cli-bridge.ps1'

builds:
  - main: ./cmd/cli-bridge
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: ["-s -w -X cli-bridge/cmd/internal/terminal.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - {src: .release/completions/*, dst: completions}
      - {src: .release/man/*, dst: man}

checksum:
  name_template: checksums.txt

# CHANGELOG.md is written by hand, and uploading is left to whoever releases.
changelog:
  disable: true
release:
  disable: true
