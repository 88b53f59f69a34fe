package io.shardwright.cluster.catalog;

import io.shardwright.cluster.testing.CatalogServer;

class ZooKeeperCatalogSuite extends CatalogContract {
    ZooKeeperCatalogSuite() {
        super(CatalogServer.ZOOKEEPER);
    }
}
