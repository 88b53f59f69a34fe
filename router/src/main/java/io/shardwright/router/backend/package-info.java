/** Connections to the nodes, their pools, and the state that clients leave on them. */
package io.shardwright.router.backend;
