# For `kubectl debug --custom`: a container that is the sidecar's user, and so may signal it and read its saves.
securityContext:
  runAsUser: 65532
  runAsGroup: 65532
volumeMounts:
  - {name: kvreel-state, mountPath: /var/lib/kvreel, readOnly: true}
