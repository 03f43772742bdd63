image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

catalog:
  # Required: postgres://USER:PASSWORD@HOST/DATABASE, or a Secret with that under the key `url`.
  url: ""
  existingSecret: ""

store:
  # Required: s3://BUCKET[/PREFIX].
  url: ""
  region: us-east-1
  # Amazon's if empty.
  endpoint: ""
  # Required: these two, or a Secret with the keys `accessKeyId` and `secretAccessKey`.
  accessKeyId: ""
  secretAccessKey: ""
  existingSecret: ""

tls:
  # A Secret of type kubernetes.io/tls, for both client ports. Without one, each pod signs a
  # certificate of its own, which clients cannot verify.
  existingSecret: ""

# The size of a pod. Its requests and limits, and Brood's own, are worked out from these.
node:
  cores: 4
  memoryGiB: 16
  cacheGiB: 50
  spillGiB: 20
  # Uploads and exports on their way to and from the bucket.
  scratchGiB: 10
  # Gives each pod a volume of this class. If empty, it uses its machine's disk.
  storageClass: ""

# Ignored while autoscaling is enabled.
replicas: 3

autoscaling:
  enabled: true
  minReplicas: 3
  maxReplicas: 12
  cpuPercent: 60

disruptionBudget:
  maxUnavailable: 1

shutdown:
  # How long a pod goes on taking connections, while load balancers learn that it is going.
  delaySeconds: 5
  # How long open transactions and requests may then take.
  drainSeconds: 30

service:
  type: ClusterIP
  annotations: {}
  postgresPort: 5433
  httpPort: 8433

networkPolicy:
  # Lets only the release's own pods reach the peer port.
  enabled: true
  # NetworkPolicyPeers that may reach the client ports. Anyone may if this is empty.
  clients: []

# Further options of `brood serve`, such as `cooldown: 5m`.
options: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
