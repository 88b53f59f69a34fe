/** A process's view of a cluster: its current state, its primaries and routers, and sessions across its nodes. */
package io.shardwright.cluster.topology;
