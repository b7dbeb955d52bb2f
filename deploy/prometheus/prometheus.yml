# Scrapes `kvreel record --metrics 9570` on the same host. To try it:
#
#     prometheus --config.file deploy/prometheus/prometheus.yml --web.listen-address 127.0.0.1:9090
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: kvreel # the alert KvreelDown looks for this name
    static_configs:
      - targets: ["127.0.0.1:9570"]
