campaign: oltp
papers: none
comparisons: [{target: proxied, baseline: plain}]
experiments:
  service:
    services:
      mariadb:
        setup: mariadb-install-db --no-defaults --datadir=./data --skip-test-db
        server: >-
          mariadbd --no-defaults --user="$(id -un)" --datadir="$PWD/data" --socket=socket
          --bind-address="$HOST" --port="$PORT" --skip-grant-tables
        warm_up: sysbench oltp_read_only --mysql-host="$HOST" --mysql-port="$PORT" --mysql-db=sys prepare
        client: >-
          sysbench oltp_read_only --mysql-host="$HOST" --mysql-port="$PORT" --mysql-db=sys
          --threads=4 --time=2 --percentile=99 run
        format: sysbench
        version: mariadbd --version 2>/dev/null
