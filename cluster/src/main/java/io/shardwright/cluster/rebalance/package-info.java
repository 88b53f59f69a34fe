/** Proposes, stores and runs the plans that move shards. */
package io.shardwright.cluster.rebalance;
