version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - intrange
    - lll
    - misspell
    - nilerr
    - unconvert
    - usestdlibvars
  settings:
    lll:
      line-length: 120
      tab-width: 4
    depguard:
      # Each group may import only the groups that it lists.
      rules:
        setup:
          list-mode: lax
          files: ["**/internal/setup/**", "!$test"]
          deny: &internal
            - pkg: github.com/tierwise/tierwise/internal
              desc: imports point down the list of groups in docs/developing.md
          allow:
            - github.com/tierwise/tierwise/internal/setup
            - github.com/tierwise/tierwise/internal/run
            - github.com/tierwise/tierwise/internal/site
            - github.com/tierwise/tierwise/internal/worker
            - github.com/tierwise/tierwise/internal/learn
            - github.com/tierwise/tierwise/internal/format
            - github.com/tierwise/tierwise/internal/store
            - github.com/tierwise/tierwise/internal/base
        view:
          list-mode: lax
          files: ["**/internal/view/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tierwise/tierwise/internal/view
            - github.com/tierwise/tierwise/internal/run
            - github.com/tierwise/tierwise/internal/worker
            - github.com/tierwise/tierwise/internal/learn
            - github.com/tierwise/tierwise/internal/plan
            - github.com/tierwise/tierwise/internal/base
        run:
          list-mode: lax
          files: ["**/internal/run/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tierwise/tierwise/internal/run
            - github.com/tierwise/tierwise/internal/site
            - github.com/tierwise/tierwise/internal/worker
            - github.com/tierwise/tierwise/internal/learn
            - github.com/tierwise/tierwise/internal/format
            - github.com/tierwise/tierwise/internal/plan
            - github.com/tierwise/tierwise/internal/store
            - github.com/tierwise/tierwise/internal/base
        site:
          list-mode: lax
          files: ["**/internal/site/**", "!$test", "!**/sitetest/**"]
          deny: *internal
          allow:
            - github.com/tierwise/tierwise/internal/site
            - github.com/tierwise/tierwise/internal/worker
            - github.com/tierwise/tierwise/internal/store
            - github.com/tierwise/tierwise/internal/base
        worker:
          list-mode: lax
          files: ["**/internal/worker/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tierwise/tierwise/internal/worker
            - github.com/tierwise/tierwise/internal/store
            - github.com/tierwise/tierwise/internal/base
        learn:
          list-mode: lax
          files: ["**/internal/learn/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tierwise/tierwise/internal/learn
            - github.com/tierwise/tierwise/internal/plan
            - github.com/tierwise/tierwise/internal/store
            - github.com/tierwise/tierwise/internal/base
        format:
          list-mode: lax
          files: ["**/internal/format/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tierwise/tierwise/internal/format
            - github.com/tierwise/tierwise/internal/base
        plan:
          list-mode: lax
          files: ["**/internal/plan/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tierwise/tierwise/internal/plan
            - github.com/tierwise/tierwise/internal/base
        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tierwise/tierwise/internal/store
            - github.com/tierwise/tierwise/internal/base
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: *internal
          allow:
            - github.com/tierwise/tierwise/internal/base
  exclusions:
    rules:
      # It stays as it was released, to show that such a program still works.
      - path: ^example_test\.go$
        linters: [lll]
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
