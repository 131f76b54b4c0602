# The same on every cluster. fleet.yml adds what depends on the cluster's infrastructure name.
---
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: infra-us-east-1a
  namespace: openshift-machine-api
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
spec:
  # Without replicas it starts with one machine, and scaling it is no drift.
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-machine-role: infra
        machine.openshift.io/cluster-api-machine-type: infra
    spec:
      metadata:
        labels:
          node-role.kubernetes.io/infra: ""
      providerSpec:
        value:
          apiVersion: machine.openshift.io/v1beta1
          kind: AWSMachineProviderConfig
          ami: {id: ami-0123456789abcdef0}
          instanceType: m6i.xlarge
          placement: {region: us-east-1, availabilityZone: us-east-1a}
          blockDevices:
            - ebs: {volumeSize: 120, volumeType: gp3, encrypted: true}
          credentialsSecret: {name: aws-cloud-credentials}
          userDataSecret: {name: worker-user-data}
