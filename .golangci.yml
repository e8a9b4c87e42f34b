version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  settings:
    staticcheck:
      checks: [all, -ST1000, -ST1003, -QF1008]
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    depguard:
      # Imports point down the diagram in docs/architecture.md.
      rules:
        lang:
          files: ["**/lang/**"]
          deny:
            - {pkg: github.com/dosh-db/dosh/runtime, desc: lang is the lowest layer}
            - {pkg: github.com/dosh-db/dosh/stream, desc: lang is the lowest layer}
        runtime:
          files: ["**/runtime/**", "!$test"]
          deny:
            - {pkg: github.com/dosh-db/dosh/stream, desc: runtime knows nothing of graphs}
            - {pkg: github.com/dgraph-io/badger, desc: runtime knows nothing of storage}
        below-builtins:
          files: ["**/lang/**", "**/runtime/**", "**/stream/**", "!$test"]
          deny:
            - {pkg: github.com/dosh-db/dosh/builtins, desc: builtins are bound above this layer}
        below-root:
          files: ["**/lang/**", "**/runtime/**", "**/stream/**", "**/builtins/**", "!$test"]
          deny:
            - {pkg: "github.com/dosh-db/dosh$", desc: the public API is above these}
            - {pkg: github.com/dosh-db/dosh/internal, desc: internal/core wires these together}
        cluster:
          files: ["!**/stream/cluster/**", "!**/internal/core/extensions.go", "!$test"]
          deny:
            - {pkg: github.com/dosh-db/dosh/stream/cluster, desc: use stream.Coordinator}
        below-repl:
          files: ["!**/repl/**", "!**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/dosh-db/dosh/repl, desc: only cmd/dosh imports the user interfaces}
  exclusions:
    presets: [std-error-handling]
    rules:
      # These messages start with the script parameter X.
      - {linters: [staticcheck], text: ST1005, source: '"X '}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
