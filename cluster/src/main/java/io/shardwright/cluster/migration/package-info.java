/** Places tables from inside a client's migration: where a table should go, whether it can, and how its rows get there. */
package io.shardwright.cluster.migration;
