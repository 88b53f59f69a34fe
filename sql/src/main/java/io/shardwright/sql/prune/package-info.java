/** Shard pruning: derives from a statement's conditions which shard keys, and so which shards, it can touch. */
package io.shardwright.sql.prune;
