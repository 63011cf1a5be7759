campaign: web
papers: none
comparisons: [{target: proxied, baseline: plain}]
experiments:
  service:
    files: [nginx.conf]
    services:
      nginx:
        setup: sed -i "s/ADDRESS/$HOST:$PORT/" nginx.conf
        server: nginx -e stderr -p "$PWD" -c nginx.conf
        client: wrk --threads 1 --connections 8 --duration 2s --latency "http://$HOST:$PORT/"
        format: wrk
        version: nginx -v
