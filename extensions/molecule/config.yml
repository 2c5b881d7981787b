---
# Shared by the scenarios, each of which brings an inventory. They use the cluster that KUBECONFIG names.
prerun: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory
        - --extra-vars=mongodb_image=${TEST_IMAGE:-lab.invalid/mongo:8.0}
  playbooks:
    converge: ../common/converge.yml
    verify: ../common/verify.yml
    destroy: ../common/destroy.yml
scenario:
  test_sequence:
    - converge
    - idempotence
    - verify
    - destroy
