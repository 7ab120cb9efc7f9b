# Indexes continuously. Apply storage.yaml first.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dendra
spec:
  # An index has one writer.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: dendra }
  template:
    metadata:
      labels: { app: dendra }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch }
      containers:
        - name: dendra
          image: dendra:0.1.0
          args: [watch, --pipeline, /config/pipeline.toml, --keep-models, /models/default, --log, json, --metrics, "0.0.0.0:9464"]
          env:
            - { name: GIT_CONFIG_GLOBAL, value: /config/gitconfig }
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { memory: 4Gi }
          ports:
            - { name: metrics, containerPort: 9464 }
          livenessProbe:
            httpGet: { path: /health, port: metrics }
            periodSeconds: 30
            failureThreshold: 10
          volumeMounts:
            - { name: index, mountPath: /index }
            - { name: models, mountPath: /models }
            - { name: config, mountPath: /config, readOnly: true }
            - { name: git, mountPath: /git, readOnly: true }
      volumes:
        - { name: index, persistentVolumeClaim: { claimName: dendra-index } }
        - { name: models, persistentVolumeClaim: { claimName: dendra-models } }
        - { name: config, configMap: { name: dendra } }
        - { name: git, secret: { secretName: dendra-git, optional: true } }
