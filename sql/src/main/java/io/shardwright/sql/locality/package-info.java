/** Proves that a function, trigger or policy keeps to the rows of one shard key, and so can run on that key's node. */
package io.shardwright.sql.locality;
