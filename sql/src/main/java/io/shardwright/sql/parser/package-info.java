/** A recursive-descent parser for PostgreSQL's queries, writes and session commands. */
package io.shardwright.sql.parser;
