image:
  # Build the Dockerfile and push it to your registry.
  repository: fitd
  tag: ""  # By default the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

# Either name a Secret of your own, or give the values from which the chart makes one. Its keys are
# catalog, tokens, and for S3 without web identity AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
existingSecret: ""
secret:
  catalog: ""  # postgresql://USER:PASSWORD@HOST/DATABASE
  tokens: ""  # Lines of NAME ROLE TOKEN.
  accessKeyId: ""
  secretAccessKey: ""

# Give one of the first two.
blobs:
  url: ""  # s3://BUCKET/PREFIX
  existingClaim: ""  # A ReadWriteMany volume.
  endpoint: ""  # Empty for Amazon's.
  region: us-east-1
  addressing: auto  # Or path, or virtual.
  # For web identity in place of keys: the token service, as in https://sts.REGION.amazonaws.com,
  # and the role to assume with the service account's token.
  stsEndpoint: ""
  roleArn: ""
  cacheMegabytes: 10240

serviceAccountName: ""

# A Secret of the type kubernetes.io/tls, for both ports.
tlsSecret: ""

serve:
  replicas: 2
  # By the rule in docs/operations/cluster.md, for the default limits.
  resources:
    requests: {cpu: "1", memory: 3Gi}
    limits: {cpu: "2", memory: 3Gi}
  # For the cache of blobs and for uploads in progress.
  disk: 20Gi
  autoscaling: {enabled: true, maxReplicas: 10, cpuPercent: 60}
  # Further flags.
  env:
    FITD_MODEL_CACHE_MB: "1024"
    # fitd sees the node's free disk, not the volume's limit, past which the pod is evicted.
    FITD_MAX_UPLOAD_MB: "768"
    FITD_MAX_CONNECTION_SECONDS: "60"
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}

work:
  replicas: 1
  resources:
    requests: {cpu: "2", memory: 8Gi}
    limits: {cpu: "2", memory: 8Gi}
  disk: 20Gi
  autoscaling: {enabled: true, maxReplicas: 10, cpuPercent: 60}
  # One job at a time may take half of the pod's memory, and its mapped dataset the rest.
  env:
    FITD_CONCURRENT_JOBS: "1"
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
