# What sets each role apart. worker.yaml has the rest. Replicas are left to `kubectl scale` or to KEDA.
apiVersion: apps/v1
kind: Deployment
metadata: {name: vobert-parse}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: parse}}
  template:
    metadata: {labels: {app.kubernetes.io/component: parse}}
    spec:
      containers:
        - name: worker
          args: [worker, parse, --config, /etc/vobert/vobert.toml]
          resources: {requests: {cpu: 1, memory: 512Mi}, limits: {memory: 2Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vobert-window}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: window}}
  template:
    metadata: {labels: {app.kubernetes.io/component: window}}
    spec:
      containers:
        - name: worker
          args: [worker, window, --config, /etc/vobert/vobert.toml]
          resources: {requests: {cpu: 1, memory: 1536Mi}, limits: {memory: 2Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vobert-score}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: score}}
  template:
    metadata: {labels: {app.kubernetes.io/component: score}}
    spec:
      containers:
        - name: worker
          args: [worker, score, --config, /etc/vobert/vobert.toml]
          resources: {requests: {cpu: 1, memory: 2560Mi}, limits: {memory: 4Gi}}  # with room to train
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vobert-alert}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: alert}}
  template:
    metadata: {labels: {app.kubernetes.io/component: alert}}
    spec:
      containers:
        - name: worker
          args: [worker, alert, --config, /etc/vobert/vobert.toml]
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 2Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vobert-forward}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: forward}}
  template:
    metadata: {labels: {app.kubernetes.io/component: forward}}
    spec:
      containers:
        - name: worker
          args: [worker, forward, --config, /etc/vobert/vobert.toml]
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 2Gi}}
