/** The cluster's state (nodes, groups and shard maps) and its storage in ZooKeeper or etcd. */
package io.shardwright.cluster.catalog;
