/** Moves shards, reference tables and the home role between nodes while clients go on using them. */
package io.shardwright.cluster.move;
