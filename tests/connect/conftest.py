"""A real Connect server, and a client in a process of its own, which has no JVM to fall back on."""

import multiprocessing
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from pyspark.find_spark_home import _find_spark_home

from tests.conftest import TINY_JOBS
from tests.connect import client

START_SECONDS = 120


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(server, port, log):
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    pytest.fail(f"The Connect server did not start:\n{log.read_text()[-3000:]}")


def command(port, folder):
    settings = {
        **TINY_JOBS,
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.local.dir": folder,
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.connect.grpc.maxInboundMessageSize": client.MESSAGE_BYTES,
    }
    options = [part for name, value in settings.items() for part in ("--conf", f"{name}={value}")]
    # Spark 3.5 does not bring its server along.
    options += ["--jars", jar] if (jar := os.environ.get("SPARK_CONNECT_JAR")) else []
    server = "org.apache.spark.sql.connect.service.SparkConnectServer"
    return [Path(_find_spark_home()) / "bin" / "spark-submit", *options, "--class", server, "spark-internal"]


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    """Calls a function of `client` in the client's process."""
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    environment = {"SPARK_HOME": _find_spark_home(), "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            command(port, folder), cwd=folder, env=os.environ | environment, stdout=log, stderr=log
        )

    def call(function, *arguments):
        # Waiting here lets the server start while other fixtures work.
        wait_for(server, port, folder / "log")
        return process.submit(function, *arguments).result()

    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), client.connect, (port,)) as process:
            yield call
    finally:
        server.kill()
        server.wait()
