sites:
  desk: {kind: device, cores: 2, up: 200Mbit/s, latency: 5ms, power: {idle: 8W, busy: 45W}}
  small: {kind: vm, cores: 2, speed: 1.2, direct: true, price: {per_hour: 0.08}}
  twin: {kind: vm, cores: 2, speed: 1.2, direct: true, price: {per_hour: 0.08}}
  large: {kind: vm, cores: 4, speed: 1.5, tiers: [1, 2], direct: true, price: {per_hour: 0.2}}
  fn: {kind: function, cores: 1, memory: 2GB, cold_start: 1s, price: {per_gb_second: 0.00002}}
  bucket: {kind: store}
