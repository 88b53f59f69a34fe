/** The JDBC driver: pgjdbc, with a router in the same process in place of its socket. */
package io.shardwright.jdbc;
