---
- name: Tell Prometheus what to scrape and when to alert
  operatorless.mongodb.monitoring:
    lock: "{{ cluster_plan.lock }}"
