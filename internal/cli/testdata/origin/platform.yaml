sites:
  desk: {kind: device, cores: 4, memory: 16GiB, up: 40Mbit/s, latency: 15ms, power: {idle: 8W, busy: 45W}, carbon: 350}
  rack:
    kind: vm
    cores: 8
    tiers: [0.5, 8]
    boot: 1m
    direct: true
    address: rack.example
    start: ./on
    stop: ./off
    lacks: [awk]
    price: {per_hour: 0.17, per_core_hour: 0.01, per_gb_out: 0.09}
    ssh: rack
  hpc: {kind: vm, cores: 64, speed: 2, startup: 1s, down: 1Gbit/s, slurm: {}}
  fn: {kind: function, memory: 2GB, cold_start: 1s, keep_warm: 5m, lambda: f, price: {per_call: 0.001, per_gb_second: 0.002}}
  bucket: {kind: store, local: true}
links:
  - {between: [desk, rack], bandwidth: 1Gbit/s, latency: 0}
