# List your sources below, push the image of deploy/Dockerfile and put its name in the workload, then apply
# this file and one of cronjob.yaml and deployment.yaml. For private remotes over HTTPS:
#   kubectl create secret generic dendra-git --from-literal=credentials=https://USER:TOKEN@git.example.org
apiVersion: v1
kind: ConfigMap
metadata:
  name: dendra
data:
  pipeline.toml: |
    [[sources]]
    location = "https://git.example.org/shop.git"
  # The secret is read-only, so git is given a helper that only answers.
  gitconfig: |
    [credential]
    helper = "!f() { [ $1 != get ] || git credential-store --file /git/credentials get; }; f"
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dendra-index
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
# Apart from the index, so that deleting that claim renumbers no neuron.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dendra-models
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
