/** Global indexes, and the unique keys that must hold across nodes. */
package io.shardwright.cluster.index;
