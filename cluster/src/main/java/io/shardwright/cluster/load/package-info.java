/** Measures the statements that routers serve, and keeps the measurements on the home node. */
package io.shardwright.cluster.load;
