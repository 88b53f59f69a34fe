/** Finds the shards that can hold the rows which meet a condition. */
package io.shardwright.core.prune;
