/** Reads SQL files, PostgreSQL's logs and pg_stat_statements into a workload. */
package io.shardwright.advisor.workload.postgres;
