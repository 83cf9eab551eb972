"""Runs `uav-mod detect` on a Ray cluster of two nodes, and kills one of them in the middle of a flight.

python two_nodes.py OUT WORDS...
"""

import os
import subprocess
import sys
import time
from pathlib import Path

# With no clusters allowed, Ray takes 127.0.0.1 as its address.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import psutil
from ray.cluster_utils import Cluster

NODE = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "num_gpus": 0, "object_store_memory": 80 << 20}


def is_writing(node, out):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    try:
        files = [Path(file.path) for worker in raylet.children(recursive=True) for file in worker.open_files()]
        return any(file.name == "detections.txt" and out in file.parents and file.stat().st_size for file in files)
    except psutil.Error:
        return False


def main(out, words):
    cluster = Cluster()
    try:
        cluster.add_node(**NODE, include_dashboard=False)
        doomed = cluster.add_node(**NODE)
        command = [sys.executable, "-m", "uav_mod.cli", "detect", *words, "--out", out, "--ray", cluster.address]
        with subprocess.Popen(command) as detect:
            while detect.poll() is None and not is_writing(doomed, out):
                time.sleep(0.05)
            cluster.remove_node(doomed, allow_graceful=False)
        return detect.returncode
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
