---
scenario:
  name: growth
  test_sequence:
    - prepare
    - converge
    - idempotence
    - verify
    - destroy
