global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - roadie-alerts.yml

scrape_configs:
  - job_name: roadie
    file_sd_configs:
      - files: [roadie-targets.yml]
