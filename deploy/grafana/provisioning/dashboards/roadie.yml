apiVersion: 1
providers:
  - name: Roadie
    type: file
    options:
      path: /etc/grafana/dashboards
