/** Global indexes, and the unique keys and foreign keys that must hold across nodes. */
package io.shardwright.cluster.index;
