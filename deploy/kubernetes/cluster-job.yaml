# One run on four pods, into a bucket. Put your pipeline in storage.yaml's ConfigMap, and first run:
#   kubectl create secret generic dendra-cluster --from-literal=DENDRA_CLUSTER_SECRET="$(openssl rand -hex 24)" \
#     --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=... --from-literal=AWS_REGION=...
# To change the number of pods, change the hosts, `completions` and `parallelism` together.
apiVersion: v1
kind: ConfigMap
metadata:
  name: dendra-hosts
data:
  hosts: |
    dendra-cluster-0.dendra-cluster:2101
    dendra-cluster-1.dendra-cluster:2101
    dendra-cluster-2.dendra-cluster:2101
    dendra-cluster-3.dendra-cluster:2101
---
# Gives each pod its name.
apiVersion: v1
kind: Service
metadata:
  name: dendra-cluster
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: dendra-cluster }
---
# Nothing else needs to reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dendra-cluster
spec:
  podSelector:
    matchLabels: { app: dendra-cluster }
  ingress:
    - from:
        - podSelector:
            matchLabels: { app: dendra-cluster }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: dendra-cluster
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # One failure ends all four, so this allows two more attempts.
  backoffLimit: 8
  template:
    metadata:
      labels: { app: dendra-cluster }
    spec:
      subdomain: dendra-cluster
      restartPolicy: Never
      securityContext: { runAsNonRoot: true, runAsUser: 10001 }
      containers:
        - name: dendra
          image: dendra:0.1.0
          args: [index, --pipeline, /config/pipeline.toml, --hosts, /cluster/hosts, --process, $(PROCESS), --json]
          env:
            - name: PROCESS
              valueFrom:
                fieldRef: { fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']" }
            - { name: DENDRA_INDEX, value: "s3://bucket/dendra" }
            - { name: GIT_CONFIG_GLOBAL, value: /config/gitconfig }
          envFrom:
            - secretRef: { name: dendra-cluster }
          resources:
            requests: { cpu: "4", memory: 4Gi }
            limits: { memory: 8Gi }
          volumeMounts:
            - { name: config, mountPath: /config, readOnly: true }
            - { name: hosts, mountPath: /cluster, readOnly: true }
            - { name: git, mountPath: /git, readOnly: true }
      volumes:
        - { name: config, configMap: { name: dendra } }
        - { name: hosts, configMap: { name: dendra-hosts } }
        - { name: git, secret: { secretName: dendra-git, optional: true } }
