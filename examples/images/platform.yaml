# The sites with `local: true` are stand-ins: processes on this machine, with example prices.
sites:
  laptop:
    kind: device
    cores: 1
    startup: 10ms
    up: 200Mbit/s
    down: 500Mbit/s
    power: {idle: 6W, busy: 28W, transfer: 8W}
  server:
    kind: vm
    cores: 1
    memory: 2GiB
    boot: 100ms
    startup: 10ms
    price: {per_hour: 0.03, per_gb_out: 0.09}
    local: true           # for a real one: ssh: HOST
  burst:
    kind: function
    memory: 1769MiB
    concurrency: 8
    startup: 20ms
    cold_start: 30ms
    keep_warm: 5m
    price: {per_call: 0.0000002, per_gb_second: 0.0000167}
    local: true
  bucket:
    kind: store
    price: {per_gb_out: 0.09}
    local: true
