---
# Atlas is the stand-in of tests/atlas_stand_in. The Secrets go to the cluster that KUBECONFIG names.
ansible:
  playbooks:
    converge: converge.yml
    destroy: destroy.yml
scenario:
  name: atlas
  test_sequence:
    - prepare
    - converge
    - idempotence
    - side_effect
    - destroy
