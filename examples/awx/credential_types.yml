---
# The injectors are AWX's templates. !unsafe keeps Ansible from filling them in.
awx_credential_types:
  - name: Kubeconfig
    description: A kubeconfig with a context for each hub and each cluster
    inputs:
      fields:
        - {id: kubeconfig, label: Kubeconfig, type: string, secret: true, multiline: true}
      required: [kubeconfig]
    injectors:
      file:
        template: !unsafe "{{ kubeconfig }}"
      env:
        K8S_AUTH_KUBECONFIG: !unsafe "{{ tower.filename }}"

  - name: Git login for Argo CD
    description: What Argo CD reads the configuration repository with
    inputs:
      fields:
        - {id: username, label: User name, type: string}
        - {id: password, label: Password or token, type: string, secret: true}
      required: [username, password]
    injectors:
      # As an extra variable, a login such as 012345 would arrive as a number.
      env:
        FLEET_GIT_USERNAME: !unsafe "{{ username }}"
        FLEET_GIT_PASSWORD: !unsafe "{{ password }}"
