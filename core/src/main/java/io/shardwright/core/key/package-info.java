/** Shard keys, their values, and the ordered tokens that are made from them. */
package io.shardwright.core.key;
