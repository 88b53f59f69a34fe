/** The locks and checks that keep a statement from using a shard which has moved, or a name which has changed. */
package io.shardwright.cluster.ownership;
