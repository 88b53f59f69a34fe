/** Replays a workload on a sample in a temporary cluster, to check the advisor's prediction. */
package io.shardwright.app.rehearsal;
