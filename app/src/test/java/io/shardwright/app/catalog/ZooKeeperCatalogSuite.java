package io.shardwright.app.catalog;

import io.shardwright.cluster.local.LocalCatalog;
import java.io.IOException;
import java.nio.file.Path;

class ZooKeeperCatalogSuite extends CatalogContract {
    @Override
    String scheme() {
        return "zk";
    }

    @Override
    AutoCloseable serve(Path data, int port) throws IOException {
        return LocalCatalog.start(data, port);
    }
}
