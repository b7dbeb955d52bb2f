"""Opens the tap's socket: a Unix socket that only its owner can open, or TCP on loopback."""

from __future__ import annotations

import contextlib
import os
import re
import socket
import stat
from typing import Any

LOOPBACK = {"127.0.0.1": socket.AF_INET, "localhost": socket.AF_INET, "[::1]": socket.AF_INET6}


def locate(address: str, rank: int) -> tuple[socket.AddressFamily, Any, str]:
    """Returns a rank's address, for a socket and in words: rank N is on PATH.N, or on the port plus N."""
    if tcp := re.fullmatch(r"([^/]*):(\d+)", address):
        host, port = tcp[1], int(tcp[2]) + rank
        if host not in LOOPBACK:
            raise ValueError(f"KVREEL_TAP={address} is not on loopback; use 127.0.0.1:PORT and forward the port")
        ip = "::1" if LOOPBACK[host] == socket.AF_INET6 else "127.0.0.1"
        return LOOPBACK[host], (ip, port), f"{host}:{port}"
    path = f"{address}.{rank}" if rank else address
    return socket.AF_UNIX, path, path


def listen(address: str, rank: int) -> tuple[socket.socket, str]:
    """Returns a listening socket and its address."""
    family, place, path = locate(address, rank)
    if family != socket.AF_UNIX:
        return socket.create_server(place, family=family), path
    remove_stale(path)
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(path)
        os.chmod(path, 0o600)  # nobody can connect before listen
        listener.listen()
    except OSError as error:
        listener.close()
        raise OSError(f"cannot listen on {path}: {error.strerror or error}") from error
    return listener, path


def remove_stale(path: str) -> None:
    """Removes the socket of an engine that has gone. Any other file stays."""
    with contextlib.suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        if stat.S_ISSOCK(os.lstat(path).st_mode):
            try:
                probe.settimeout(1)
                probe.connect(path)
            except ConnectionRefusedError:
                os.unlink(path)
