/** Decides where DDL and utility statements run, and refuses what would not hold across nodes. */
package io.shardwright.sql.ddl;
