# What checks the chart. Its kubelet is never started.
channels:
  - conda-forge
dependencies:
  - etcd=3.4
  - kubernetes-client=1.34
  - kubernetes-helm=4
  - kubernetes-server=1.34
