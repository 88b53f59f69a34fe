/** A node's address and login, and the connections by which Shardwright itself works on it. */
package io.shardwright.cluster.node;
