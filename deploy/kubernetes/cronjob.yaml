# Indexes every five minutes. Apply storage.yaml first.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: dendra
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch }
          containers:
            - name: dendra
              image: dendra:0.1.0
              args: [index, --pipeline, /config/pipeline.toml, --keep-models, /models/default, --json]
              env:
                - { name: GIT_CONFIG_GLOBAL, value: /config/gitconfig }
              resources:
                requests: { cpu: "2", memory: 2Gi }
                limits: { memory: 4Gi }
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
