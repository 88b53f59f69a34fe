/** A router's background work for rebalancing: reporting load and, if it is elected, running plans and modes. */
package io.shardwright.cluster.coordinator;
