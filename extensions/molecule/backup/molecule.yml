---
scenario:
  name: backup
  test_sequence:
    - converge
    - idempotence
    - side_effect
    - verify
    - destroy
