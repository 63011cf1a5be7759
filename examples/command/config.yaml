campaign: tools
experiments:
  command:
    files: [primes.awk]
    commands:
      primes: awk -v limit=20000 -f primes.awk
      copy:
        run: dd if=/dev/zero of=/dev/null bs=4k count=50000
        pattern: 'copied, (\S+) s'
        metric: time
        unit: s
