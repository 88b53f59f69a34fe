/** Shard maps, which give each range of tokens a node. */
package io.shardwright.core.map;
