/** Two-phase commit, its recovery, and the commit barrier that keeps readers from seeing half of one. */
package io.shardwright.cluster.commit;
