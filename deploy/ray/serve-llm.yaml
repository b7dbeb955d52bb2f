# Ray Serve LLM with the tap, for `serve run` or a RayService's serveConfigV2. See docs/guides/deploying.md.
# Every node needs the plugin: kvreel tap /opt/kvreel --listen 127.0.0.1:5570
applications:
  - name: llm
    import_path: ray.serve.llm:build_openai_app
    args:
      llm_configs:
        - model_loading_config: {model_id: qwen, model_source: Qwen/Qwen3-0.6B}
          runtime_env:
            env_vars:
              PYTHONPATH: /opt/kvreel:${PYTHONPATH} # Ray fills in the node's own, which would otherwise be lost
              KVREEL_TAP: 127.0.0.1:5570 # of several replicas on one node, only the first gets the port
