package io.shardwright.router.cache;

import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.schema.TableName;
import java.util.Map;

/**
 * Which tables are cached, and where.
 *
 * @param version of the schema in which the tables have these names
 */
public record CachePolicy(long version, Map<TableName, CacheDesign> tables, ResultCache results) {}
