package io.shardwright.advisor.search;

import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.TableName;
import java.util.Map;

/** Tables that could form a group, largest first, each with the key by which it would. */
record Axis(Map<TableName, ShardKey> keys) {}
