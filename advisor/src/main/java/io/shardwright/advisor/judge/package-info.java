/** Proposes and ranks the shard keys of one table. */
package io.shardwright.advisor.judge;
