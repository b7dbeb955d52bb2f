# A patch that adds the tap and an always-on recorder to a Deployment whose engine's container is named vllm.
# It needs Kubernetes 1.29 or later. See docs/guides/deploying.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vllm
spec:
  template:
    spec:
      initContainers:
        - name: kvreel-tap
          image: kvreel
          args: [tap, /opt/kvreel, "--listen=127.0.0.1:5570"]
          volumeMounts:
            - {name: kvreel-tap, mountPath: /opt/kvreel}
          resources:
            limits: {cpu: 100m, memory: 64Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}

        # It has no probe: one that failed would make the pod unready, or hold back the engine's start.
        - name: kvreel
          image: kvreel
          restartPolicy: Always # a sidecar: it starts before the engine and ends after it, so it sees the engine die
          args:
            - record
            - --attach=127.0.0.1:5570 # one more for each data-parallel rank: 5571, 5572 and so on
            - --keep=10m
            - --output=/var/lib/kvreel/window/
            - --force
            - --metrics=0.0.0.0:9570 # or [::]:9570 in an IPv6 cluster
            - --save-on=ttft=2s,itl=500ms,preemptions=20/m
            - --save-dir=/var/lib/kvreel/saved
            - --save-budget=1GB
          env:
            - {name: GOMEMLIMIT, value: 400MiB} # Go collects garbage harder near this, well before the limit kills it
          ports:
            - {name: kvreel-metrics, containerPort: 9570}
          volumeMounts:
            - {name: kvreel-state, mountPath: /var/lib/kvreel}
          resources:
            # CPU and memory are requested at their limits, so that a pod of the Guaranteed class stays in it.
            limits: {cpu: "1", memory: 512Mi}
            requests: {ephemeral-storage: 2Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}

      containers:
        - name: vllm
          env:
            - {name: PYTHONPATH, value: /opt/kvreel}
            # The pod's own loopback, because only vLLM's user could open a socket, and the sidecar is another.
            - {name: KVREEL_TAP, value: "127.0.0.1:5570"}
          volumeMounts:
            - {name: kvreel-tap, mountPath: /opt/kvreel, readOnly: true}

      volumes:
        - name: kvreel-tap
          emptyDir: {}
        - name: kvreel-state
          emptyDir: {} # with no sizeLimit, because passing one evicts the pod
