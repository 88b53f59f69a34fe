/** Splits a write into steps, so that each row is written on the node that owns it. */
package io.shardwright.sql.planner.write;
