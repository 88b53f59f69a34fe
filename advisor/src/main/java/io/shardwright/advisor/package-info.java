/** Recommends shard keys and a design from a database and its workload. Start at {@link Advisor}. */
package io.shardwright.advisor;
