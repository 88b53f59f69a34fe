/** Makes a cluster, adds and removes its nodes, upgrades it, and rebuilds a lost catalog. */
package io.shardwright.cluster.setup;
