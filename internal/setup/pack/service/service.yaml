apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: {{yaml .Name}}
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/max-scale: "{{.Size.Instances}}"
        # A new image makes a new revision, even under an old tag.
        tierwise/image-digest: {{yaml .Digest}}
    spec:
      # A task has an instance's cores and memory to itself.
      containerConcurrency: 1
      timeoutSeconds: {{.Size.Seconds}}
      # A call is answered only when its task has ended.
      responseStartTimeoutSeconds: {{.Size.Seconds}}
      # Tasks get no access to the cluster's API.
      automountServiceAccountToken: false
      containers:
        - image: {{yaml .Reference}}
          env:
            - name: TIERWISE_TOKEN
              valueFrom:
                secretKeyRef: {name: {{yaml (print .Name "-token")}}, key: token}
          readinessProbe:
            httpGet: {path: {{yaml .ReadyRoute}}}
          resources:
            requests: {cpu: "{{.Size.Cores}}", memory: {{.Size.MiB}}Mi}
            limits: {cpu: "{{.Size.Cores}}", memory: {{.Size.MiB}}Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
