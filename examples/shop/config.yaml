campaign: shop-mix
papers: none
comparisons: [{target: proxied, baseline: plain}]  # or your TEE's, with its hosts and targets
experiments:
  sql:
    schema: shop.sql.gz
    search_path: shop
    queries: queries
    parameters:
      orders-of: {customer: [7, 42, 199]}
      search: words.csv
  transactions:
    schema: shop.sql.gz
    search_path: shop
    scripts: {mix/browse.sql: 9, mix/buy.sql: 1}
    clients: [4, 12]
    duration: 2s
