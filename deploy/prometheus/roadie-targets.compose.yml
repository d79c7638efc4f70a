# compose.yaml mounts this as roadie-targets.yml.
- targets: ["poller:9700"]
