"""vLLM plugin entry points, found through nogpu-0.dist-info on PYTHONPATH."""

import os
import socket
from typing import Any


def platform() -> str:
    return "nogpu_platform.NoGpuPlatform"


def register() -> None:
    from nogpu_model import NoGpuForCausalLM
    from vllm import ModelRegistry

    if "NoGpuForCausalLM" not in ModelRegistry.get_supported_archs():
        ModelRegistry.register_model("NoGpuForCausalLM", NoGpuForCausalLM)
        _keep_store_on_loopback()
        if os.environ.get("NOGPU_WITNESS"):
            import nogpu_witness

            nogpu_witness.install()
        if os.environ.get("NOGPU_CACHE_WITNESS"):
            import nogpu_cache_witness

            nogpu_cache_witness.install()


def _keep_store_on_loopback() -> None:
    """Data-parallel ranks agree on ports at a torch TCP store, which would listen on every interface."""
    from vllm.distributed import utils

    if create := getattr(utils, "create_tcp_store", None):

        def loopback_store(host: str, port: int, listen_socket: Any = None, **kwargs: Any) -> Any:
            if kwargs.get("is_master") and listen_socket is None:
                listen_socket = socket.create_server(("127.0.0.1", port))
                port = listen_socket.getsockname()[1]
            return create(host, port, listen_socket, **kwargs)

        utils.create_tcp_store = loopback_store
