/** Schema {@code shardwright} on the nodes: the scripts that define it, and the reading and writing of its records. */
package io.shardwright.cluster.metadata;
