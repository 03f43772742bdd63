apiVersion: v2
name: brood
description: A Brood cluster, whose state is in a PostgreSQL database and an S3 bucket of yours
type: application
version: 0.1.0
appVersion: 0.1.0
# For the sleep action of preStop.
kubeVersion: ">=1.30.0-0"
