# Alerts show at http://127.0.0.1:9093. To have them sent, give the receiver a slack_configs or email_configs list.
route:
  receiver: engineers
  group_by: [alertname]

receivers:
  - name: engineers
