/** Loads rows from PostgreSQL, MongoDB or files into a private DuckDB database. */
package io.shardwright.advisor.source;
