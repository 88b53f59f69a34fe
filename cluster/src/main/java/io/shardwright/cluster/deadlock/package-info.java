/** Finds and ends the deadlocks that span nodes. */
package io.shardwright.cluster.deadlock;
