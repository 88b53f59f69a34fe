package io.shardwright.cluster.testing;

import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.local.LocalCatalog;
import io.shardwright.cluster.local.Loopback;
import java.io.IOException;
import java.nio.file.Path;

/** The kinds of server that can hold a catalog. etcd must be on the PATH. */
public enum CatalogServer {
    ZOOKEEPER,
    ETCD;

    public CatalogUrl url(int port, String path) {
        return CatalogUrl.parse((this == ETCD ? "etcd" : "zk") + "://" + Loopback.HOST + ":" + port + path);
    }

    /** Starts one on the loopback address; closing the result stops it. */
    public AutoCloseable start(Path data, int port) throws IOException {
        if (this == ZOOKEEPER) {
            return LocalCatalog.start(data, port);
        }
        String clients = "http://" + Loopback.HOST + ":" + port;
        String peers = "http://" + Loopback.HOST + ":" + Loopback.freePort(0);
        Process etcd = new ProcessBuilder(
                        "etcd",
                        "--data-dir=" + data,
                        "--listen-client-urls=" + clients,
                        "--advertise-client-urls=" + clients,
                        "--listen-peer-urls=" + peers,
                        "--initial-advertise-peer-urls=" + peers,
                        "--initial-cluster=default=" + peers)
                .redirectErrorStream(true)
                .redirectOutput(Path.of(data + ".log").toFile())
                .start();
        return () -> etcd.destroyForcibly().waitFor();
    }
}
