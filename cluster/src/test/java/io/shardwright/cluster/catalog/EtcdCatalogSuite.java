package io.shardwright.cluster.catalog;

import io.shardwright.cluster.testing.CatalogServer;

class EtcdCatalogSuite extends CatalogContract {
    EtcdCatalogSuite() {
        super(CatalogServer.ETCD);
    }
}
