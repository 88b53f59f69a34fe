/** Runs a whole cluster on one machine, from one folder. */
package io.shardwright.cluster.local;
