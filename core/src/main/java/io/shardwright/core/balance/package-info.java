/** Decides which shard map a group should have. It does no I/O. */
package io.shardwright.core.balance;
