/** Statements that are not queries or writes: transaction control, cursors, PREPARE, SET, EXPLAIN and DDL. */
package io.shardwright.router.command;
