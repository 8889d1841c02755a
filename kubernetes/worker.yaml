# Each worker has one GPU. To use CPUs, take the target `worker`, and remove REPRIOR_DEVICE and the GPU's limit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reprior-worker
spec:
  replicas: 2
  # An update would otherwise wait for a spare GPU. Jobs stay in the queue meanwhile.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: reprior-worker }
  template:
    metadata:
      labels: { app: reprior-worker }
    spec:
      # On SIGTERM a worker hands its job back to the queue, where another goes on from its finished fits.
      terminationGracePeriodSeconds: 60
      # The pod's first process then collects the children that a killed job leaves, as Compose's `init` does.
      shareProcessNamespace: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: worker
          image: registry.example.com/reprior-complete:VERSION # docker build --target complete
          # It needs no probe, since it exits if one of its threads dies, and loses its job if it freezes.
          command: [reprior, worker]
          envFrom:
            - secretRef: { name: reprior }
          env:
            - { name: REPRIOR_DEVICE, value: cuda }
          resources:
            requests: { cpu: "2", memory: 8Gi }
            # For a GPU, the limit is also the request.
            limits: { nvidia.com/gpu: 1 }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        # Copies of a job's files, and the downloaded encoders.
        - { name: data, emptyDir: {} }
