"""YARN's cluster mode, on a one-node Hadoop, with HDFS paths."""

import pytest
from hosts import Network
from lifecycle import fit, read_labels, update
from standalone import ARCHIVE, TINY_JOBS, VARIABLES, as_options

SERVER = "org.apache.hadoop.{}.server.{}"
HADOOP = {
    "fs.defaultFS": "hdfs://node:8020",
    "hadoop.tmp.dir": "/tmp/hadoop",
    "dfs.replication": 1,
    "yarn.resourcemanager.hostname": "node",
    "yarn.resourcemanager.scheduler.class": SERVER.format("yarn", "resourcemanager.scheduler.fifo.FifoScheduler"),
    "yarn.resourcemanager.am.max-attempts": 1,
    "yarn.nodemanager.log-dirs": "/tmp/containers",
    "yarn.nodemanager.pmem-check-enabled": "false",
    "yarn.nodemanager.vmem-check-enabled": "false",
    "yarn.nodemanager.disk-health-checker.enable": "false",
    "yarn.nodemanager.env-whitelist": ",".join(name for name in VARIABLES if name not in ("HOME", "SPARK_HOME")),
}
SETTINGS = {
    **TINY_JOBS,
    "spark.executor.instances": 1,
    "spark.yarn.jars": "local:/srv/spark/jars/*",
    "spark.pyspark.python": VARIABLES["PYSPARK_PYTHON"],
}


def java(host, name, *arguments):
    # Spark has the clients of Hadoop, and the minicluster's jar adds the servers.
    classes = "/tmp/conf:/srv/spark/jars/*:/srv/tools/hadoop/*:/srv/tools/crypto/*"
    opens = "--add-opens=java.base/java.lang=ALL-UNNAMED"
    return host.start(name.rpartition(".")[2], "java", opens, "-cp", classes, name, *arguments)


@pytest.fixture
def client(scratch, everywhere, on_driver):
    """The host that submits, once the other runs HDFS and YARN."""
    (scratch / "yarn").mkdir()
    software, variables = {"node": everywhere, "client": everywhere | on_driver}, {"HADOOP_CONF_DIR": "/tmp/conf"}
    properties = "".join(f"<property><name>{key}</name><value>{one}</value></property>" for key, one in HADOOP.items())
    with Network(scratch / "yarn", software, VARIABLES | variables) as network:
        for host in network.hosts.values():
            (host.disk / "conf").mkdir()
            for part in ("core", "hdfs", "yarn"):
                (host.disk / "conf" / f"{part}-site.xml").write_text(f"<configuration>{properties}</configuration>")
        node = network.hosts["node"]
        java(node, SERVER.format("hdfs", "namenode.NameNode"), "-format").finish()
        servers = {
            8020: java(node, SERVER.format("hdfs", "namenode.NameNode")),
            9867: java(node, SERVER.format("hdfs", "datanode.DataNode")),
            8032: java(node, SERVER.format("yarn", "resourcemanager.ResourceManager")),
            8040: java(node, SERVER.format("yarn", "nodemanager.NodeManager")),
        }
        for port, server in servers.items():
            server.wait_until(lambda port=port: node.listens_on(port), f"port {port}")
        yield network.hosts["client"]


def test_fit_and_update_in_cluster_mode(client, local):
    java(client, "org.apache.hadoop.fs.FsShell", "-put", "/srv/inputs", "/inputs").finish()
    submit = "/srv/deploy/spark-submit/submit", f"/srv/packed/{ARCHIVE}", "--master", "yarn", "--deploy-mode", "cluster"
    for name, *flags in fit("/inputs", "/model"), update("hdfs:///inputs", "/model", "hdfs:///model"):
        client.start(name, *submit, *as_options(SETTINGS), f"/srv/jobs/{name}.py", *flags, "--engine", "rdd").finish()
    java(client, "org.apache.hadoop.fs.FsShell", "-get", "/model", "/tmp/model").finish()
    assert read_labels(client.disk / "model") == local.labels["update"]
    assert read_labels(client.disk / "model" / "history" / "fit") == local.labels["fit"]
