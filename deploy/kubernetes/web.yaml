# Stores webhooks and shows run pages. It runs no job.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pinset-web
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: pinset, app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pinset, app.kubernetes.io/component: web}
    spec:
      automountServiceAccountToken: false
      # A Service named pinset would otherwise add PINSET_ variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pinset
          image: pinset
          args: [serve, --no-workers]
          envFrom:
            - configMapRef: {name: pinset}
          env:
            - {name: PINSET_DATABASE_URL_FILE, value: /run/secrets/database/url}
            - {name: PINSET_PRIVATE_KEY_FILE, value: /run/secrets/app/private-key}
            - {name: PINSET_WEBHOOK_SECRET_FILE, value: /run/secrets/app/webhook-secret}
            - name: PINSET_WORKER_TOKEN
              valueFrom:
                secretKeyRef: {name: pinset-builder, key: token, optional: true}
            - name: PINSET_APP_ID
              valueFrom:
                secretKeyRef: {name: pinset-app, key: id}
          ports:
            - {name: http, containerPort: 3000}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/pinset}
            - {name: tmp, mountPath: /tmp}
            - {name: database, mountPath: /run/secrets/database, readOnly: true}
            - {name: app, mountPath: /run/secrets/app, readOnly: true}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 1Gi}}
        - {name: tmp, emptyDir: {}}
        - {name: database, secret: {secretName: pinset-database, defaultMode: 0440}}
        - {name: app, secret: {secretName: pinset-app, defaultMode: 0440}}
---
apiVersion: v1
kind: Service
metadata:
  name: pinset
spec:
  selector: {app.kubernetes.io/name: pinset, app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 80, targetPort: http}
