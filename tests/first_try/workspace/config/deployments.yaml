kind: Deployment
metadata: { name: api }
spec:
  replicas: 3
  containers:
    - name: api
      image: registry.example.com/api:1.4.2
      limits: { memory: 512Mi }
---
kind: Deployment
metadata: { name: worker }
spec:
  replicas: 1
  containers:
    - name: worker
      image: registry.example.com/worker:latest
---
kind: Service
metadata: { name: api }
spec:
  type: ClusterIP
