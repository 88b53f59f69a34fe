/** The router's copy of the schema and shard maps, the plans cached with it, and their invalidation. */
package io.shardwright.router.schema;
