# Finds every sidecar by the name of its port. The alerts in deploy/prometheus expect this job's name.
scrape_configs:
  - job_name: kvreel
    kubernetes_sd_configs:
      - role: pod
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: kvreel-metrics;Running
        action: keep
      - source_labels: [__meta_kubernetes_namespace, __meta_kubernetes_pod_name]
        separator: /
        target_label: instance
