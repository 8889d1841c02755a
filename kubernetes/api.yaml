apiVersion: apps/v1
kind: Deployment
metadata:
  name: reprior-api
spec:
  replicas: 2
  selector:
    matchLabels: { app: reprior-api }
  template:
    metadata:
      labels: { app: reprior-api }
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service below would add variables of its own that start with REPRIOR_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: api
          image: registry.example.com/reprior-api:VERSION # docker build --target api
          command: [reprior, api, --host, 0.0.0.0, --port, "8000"]
          ports:
            - { name: http, containerPort: 8000 }
          envFrom:
            - secretRef: { name: reprior }
            - secretRef: { name: reprior-api }
          resources:
            requests: { cpu: 500m, memory: 2Gi }
          # The first start of a new version migrates the database.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            failureThreshold: 60
          # This one asks no other server, so that an outage of the database restarts nothing.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 10
          lifecycle:
            # Requests still arrive for a moment after a pod is told to stop.
            preStop:
              exec: { command: [sleep, "5"] }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        # Only for temporary files. It needs room for the uploads that are under way.
        - { name: data, emptyDir: {} }
---
# Plain HTTP, inside the cluster. Put your own ingress with TLS in front of it.
apiVersion: v1
kind: Service
metadata:
  name: reprior-api
spec:
  selector: { app: reprior-api }
  ports:
    - { name: http, port: 8000, targetPort: http }
