package io.shardwright.app.catalog;

import io.shardwright.cluster.local.Loopback;
import java.io.IOException;
import java.nio.file.Path;

/** Needs etcd on the PATH. */
class EtcdCatalogSuite extends CatalogContract {
    @Override
    String scheme() {
        return "etcd";
    }

    @Override
    AutoCloseable serve(Path data, int port) throws IOException {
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
