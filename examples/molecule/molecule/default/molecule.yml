---
# Applies fleet.yml to the throwaway clusters in TEST_KUBECONFIG, twice, and asks the doctor.
prerun: false
driver:
  name: default
  options:
    managed: false
ansible:
  env:
    # Your own kubeconfig, with the real clusters under the same names, must stay out of reach.
    KUBECONFIG: ${TEST_KUBECONFIG:-/set/TEST_KUBECONFIG}
    K8S_AUTH_KUBECONFIG: ${TEST_KUBECONFIG:-/set/TEST_KUBECONFIG}
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --extra-vars=@${MOLECULE_PROJECT_DIRECTORY}/fleet.yml
        - --extra-vars=@${MOLECULE_SCENARIO_DIRECTORY}/vars/overrides.yml
scenario:
  test_sequence: [converge, idempotence, verify]
