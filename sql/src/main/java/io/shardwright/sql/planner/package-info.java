/** Plans the statements that no one node can run. Start at {@link Planner}. */
package io.shardwright.sql.planner;
