# A RayCluster whose workers have the tap and an always-on recorder, as in ../kubernetes/sidecar.yaml, which gives the
# reasons. The variables are the node's, so every actor on it inherits them. See docs/guides/deploying.md.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: vllm
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        containers:
          - {name: ray-head, image: rayproject/ray-llm}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 1
      rayStartParams: {}
      template:
        spec:
          initContainers:
            - name: kvreel-tap
              image: kvreel
              args: [tap, /opt/kvreel, "--listen=127.0.0.1:5570"]
              volumeMounts:
                - {name: kvreel-tap, mountPath: /opt/kvreel}
            - name: kvreel
              image: kvreel
              restartPolicy: Always
              args:
                - record
                - --attach=127.0.0.1:5570 # one more for each data-parallel rank that Ray may put here
                - --keep=10m
                - --output=/var/lib/kvreel/window/
                - --force
                - --metrics=0.0.0.0:9570
                - --save-on=ttft=2s,itl=500ms,preemptions=20/m
                - --save-dir=/var/lib/kvreel/saved
                - --save-budget=1GB
              env:
                - {name: GOMEMLIMIT, value: 400MiB}
              ports:
                - {name: kvreel-metrics, containerPort: 9570}
              volumeMounts:
                - {name: kvreel-state, mountPath: /var/lib/kvreel}
              resources:
                limits: {cpu: "1", memory: 512Mi}
                requests: {ephemeral-storage: 2Gi}
          containers:
            - name: ray-worker
              image: rayproject/ray-llm
              env:
                - {name: PYTHONPATH, value: /opt/kvreel}
                - {name: KVREEL_TAP, value: "127.0.0.1:5570"}
              volumeMounts:
                - {name: kvreel-tap, mountPath: /opt/kvreel, readOnly: true}
              resources:
                limits: {nvidia.com/gpu: 1}
          volumes:
            - {name: kvreel-tap, emptyDir: {}}
            - {name: kvreel-state, emptyDir: {}}
