/** Reads a database's schema from PostgreSQL's catalogs. */
package io.shardwright.sql.schema;
