# Fill in a copy of this, and keep the copy out of version control. Any other REPRIOR_* setting may be added.
# PostgreSQL, Redis and the bucket are your own, and are not in these manifests.
apiVersion: v1
kind: Secret
metadata:
  name: reprior
stringData:
  REPRIOR_DATABASE_URL: postgresql://reprior@db.example.com/reprior
  PGPASSWORD: ""
  REPRIOR_BROKER_URL: redis://:PASSWORD@redis.example.com:6379/0
  REPRIOR_STORAGE_URL: s3://bucket/reprior
  AWS_ACCESS_KEY_ID: ""
  AWS_SECRET_ACCESS_KEY: ""
  AWS_DEFAULT_REGION: us-east-1
---
# What only the API gets.
apiVersion: v1
kind: Secret
metadata:
  name: reprior-api
stringData:
  # As workspace:key. The API does not start without one.
  REPRIOR_API_KEYS: ""
  # Where a dataset's `uri` may lie, such as team=s3://bucket/events/.
  REPRIOR_IMPORT_PREFIXES: ""
