needs:
  privileges:  # root starts PostgreSQL as `nobody`
    programs: [setpriv]
    apt: [util-linux]
    dnf: [util-linux]
  postgres:
    beside_postgres: true  # distributions keep that folder off the PATH
    programs: [postgres]
    apt: [postgresql]
    dnf: [postgresql15, postgresql15-server]
  psql:  # for a server that already runs
    programs: [psql]
    apt: [postgresql-client]
    dnf: [postgresql15]
  pgbench:
    beside_postgres: true
    programs: [pgbench]
    apt: [postgresql]
    dnf: [postgresql15-contrib]
