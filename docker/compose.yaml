# A Spark master and two workers on one machine. docs/guides/deploy.md shows how to run a job on them.
name: ddmafs

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  # Every node must see INPUT and OUTPUT at the same path.
  volumes:
    - data:/data

x-worker: &worker
  <<: *node
  command: spark-class org.apache.spark.deploy.worker.Worker --cores 2 --memory 2g spark://master:7077
  depends_on:
    - master

services:
  master:
    <<: *node
    hostname: master
    command: spark-class org.apache.spark.deploy.master.Master --host master
    # Spark asks for no password, so only this machine may reach its pages.
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:4040:4040
  worker-1: *worker
  worker-2: *worker

volumes:
  data:
