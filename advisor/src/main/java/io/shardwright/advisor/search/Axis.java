package io.shardwright.advisor.search;

import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.TableName;
import java.util.Map;

/** A candidate for a co-located group: its tables, largest first, each with the shard key that it would get. */
record Axis(Map<TableName, ShardKey> keys) {}
