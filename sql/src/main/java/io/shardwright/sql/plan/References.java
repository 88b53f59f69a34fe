package io.shardwright.sql.plan;

import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Set;

/**
 * The ids that one column holds in some rows of a table. No link keeps the rows that they name on the same node, but they
 * mostly are there.
 *
 * @param filter the columns in which those rows have one of the {@code ids}
 * @param target what the column refers to
 */
public record References(TableName table, List<String> filter, Set<RowId> ids, String column, IdColumns target) {}
