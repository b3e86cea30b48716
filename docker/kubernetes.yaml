# A campaign in four shards. Each writes /results/JOB/INDEX, and `picklock report /results/JOB`
# merges them. It needs Kubernetes 1.29, your image, and a ReadWriteMany claim picklock-results.
#
#   kubectl create configmap picklock --from-file docker/picklock.toml
#   kubectl create -f docker/kubernetes.yaml
apiVersion: batch/v1
kind: Job
metadata:
  # A new name each night, and so a new folder.
  generateName: picklock-
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # A pod that is evicted or killed resumes its shard. One that reached a verdict does not.
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      - action: FailIndex
        onExitCodes:
          operator: In
          values: [1, 2, 3]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: campaign
          image: registry.example.com/picklock:0.1.0
          args:
            - campaign
            - --shard=$(JOB_COMPLETION_INDEX)/4
            - --out=/results/$(JOB)/$(JOB_COMPLETION_INDEX)
          env:
            - name: JOB
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/job-name']
          # picklock takes the number of cores from the limit.
          resources:
            limits:
              cpu: "2"
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: settings
              mountPath: /work/picklock.toml
              subPath: picklock.toml
            - name: results
              mountPath: /results
      volumes:
        - name: settings
          configMap:
            name: picklock
        - name: results
          persistentVolumeClaim:
            claimName: picklock-results
