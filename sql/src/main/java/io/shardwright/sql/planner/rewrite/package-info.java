/** Rewrites from SQL text to SQL text that add no step, such as expanding a view. */
package io.shardwright.sql.planner.rewrite;
