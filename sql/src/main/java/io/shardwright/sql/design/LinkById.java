package io.shardwright.sql.design;

import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.List;

/**
 * A foreign key within a group that points at a generated id and lacks the shard key, as Rails and Django make them.
 * Each node can enforce it as long as every row has the shard key of the row that it points at.
 *
 * @param holder the table or partition that declares it
 */
public record LinkById(TableName holder, List<String> holderKey, ForeignKey foreignKey, List<String> targetKey) {}
