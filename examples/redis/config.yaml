campaign: cache
papers: none
comparisons: [{target: proxied, baseline: plain}]
experiments:
  service:
    services:
      redis:
        server: redis-server --bind $HOST --port $PORT --protected-mode no --save ""
        client: redis-benchmark -h "$HOST" -p "$PORT" -t set,get -n 50000 --csv
        format: redis-benchmark
        version: redis-server --version
        # Only an enclave needs the rest.
        program: redis-server
        memory: 256MiB
        threads: 8
        ready: redis-cli -h "$HOST" -p "$PORT" ping | grep PONG
