/** A client's transaction across nodes: its connections, snapshots, timeouts and commit. */
package io.shardwright.router.transaction;
