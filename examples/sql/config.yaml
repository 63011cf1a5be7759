campaign: shop
experiments:
  sql:
    schema: schema.sql
    queries: queries
    engines: [postgres]
