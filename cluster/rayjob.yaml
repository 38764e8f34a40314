# One run on Kubernetes, with KubeRay 1.6 or later. The cluster starts with the job and ends with it.
# Put in your image (cluster/Dockerfile), your bucket and your GPU nodes; see docs/cluster.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: factsum
spec:
  entrypoint: python /app/jobs/full_pipeline.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}  # KubeRay makes the token, keeps it in a Secret and gives it to every pod
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          serviceAccountName: factsum  # with access to the bucket
          containers:
            - name: ray
              image: &image your-image
              env:
                - {name: FACTSUM_RECIPE, value: politifact}
                - {name: FACTSUM_DATA, value: "s3://your-bucket/politifact"}
                - {name: FACTSUM_OUT, value: "s3://your-bucket/runs/politifact"}
              resources: {limits: {cpu: "4", memory: 16Gi}}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: factsum
            containers:
              - {name: ray, image: *image, resources: {limits: {cpu: "14", memory: 48Gi}}}
      - groupName: a100
        replicas: 0
        minReplicas: 0
        maxReplicas: 1  # 4 for 32 GPUs
        labels: {ray.io/accelerator-type: A100}  # or A40. The autoscaler cannot detect it on a pod that is not up
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: factsum
            nodeSelector: {node.kubernetes.io/instance-type: p4d.24xlarge}
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - {name: ray, image: *image, resources: {limits: {cpu: "88", memory: 512Gi, nvidia.com/gpu: "8"}}}
