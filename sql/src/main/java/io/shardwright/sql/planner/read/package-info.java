/** Splits a query into steps on the nodes, and a remainder that combines their rows. */
package io.shardwright.sql.planner.read;
