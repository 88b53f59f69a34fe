/** The commands that plan and run moves of shards: {@code rebalance}, {@code plan} and {@code shard}. */
package io.shardwright.app.command.rebalance;
