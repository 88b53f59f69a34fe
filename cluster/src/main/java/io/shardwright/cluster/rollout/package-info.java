/** A schema change that reaches the nodes one after another. */
package io.shardwright.cluster.rollout;
