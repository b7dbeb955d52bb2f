apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - vllm.yaml
patches:
  - path: sidecar.yaml
images:
  - name: kvreel
    newName: kvreel # where you pushed the Containerfile's image
    newTag: latest
