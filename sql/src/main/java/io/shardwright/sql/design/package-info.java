/** Checks a sharding design against a schema. */
package io.shardwright.sql.design;
