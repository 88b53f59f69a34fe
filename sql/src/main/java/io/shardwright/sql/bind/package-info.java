/** Name resolution: ties the names in a statement to the tables, columns and routines that they mean. */
package io.shardwright.sql.bind;
