apiVersion: 1
providers:
  - {name: Headline Monitor, type: file, options: {path: /etc/grafana/dashboards}}
