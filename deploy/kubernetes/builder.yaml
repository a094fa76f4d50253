# Runs strangers' code, so it has neither the App's key nor the database.
# Its image is pinset's, which has cmake and g++, with any other toolchain added.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pinset-builder
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: pinset, app.kubernetes.io/component: builder}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pinset, app.kubernetes.io/component: builder}
    spec:
      automountServiceAccountToken: false
      # A Service named pinset would otherwise add PINSET_ variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      # bubblewrap makes namespaces and mounts a /proc, which the default profiles forbid.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: Unconfined}
        appArmorProfile: {type: Unconfined}
      containers:
        - name: pinset
          image: pinset-builder
          args: [worker]
          envFrom:
            - configMapRef: {name: pinset}
          env:
            - {name: PINSET_SERVER, value: http://pinset}
            - {name: PINSET_WORKER_TOKEN_FILE, value: /run/secrets/builder/token}
          ports:
            - {name: http, containerPort: 3000}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {memory: 16Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            procMount: Unmasked
          volumeMounts:
            - {name: data, mountPath: /var/lib/pinset}
            - {name: tmp, mountPath: /tmp}
            - {name: builder, mountPath: /run/secrets/builder, readOnly: true}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 100Gi}}
        - {name: tmp, emptyDir: {}}
        - {name: builder, secret: {secretName: pinset-builder, defaultMode: 0440}}
