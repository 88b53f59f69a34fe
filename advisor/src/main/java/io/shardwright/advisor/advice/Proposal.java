package io.shardwright.advisor.advice;

import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Multiset;
import io.shardwright.core.design.Design;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.TableName;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * A design for the whole schema, simulated under the whole workload.
 *
 * @param title names it in a list, as in "by customer_id"
 * @param forecast with the design's global indexes in use
 * @param addedColumns key columns that the design names, but that their tables lack so far
 * @param findings gravest first; an obstacle among them must be removed before the design can be applied
 */
public record Proposal(
        String title,
        Design design,
        Forecast forecast,
        double speedupWithoutIndexes,
        List<AddedColumn> addedColumns,
        List<Finding> findings) {

    /** A column to fill from the row of {@code parent} that the foreign key on {@code through} points at. */
    public record AddedColumn(TableName table, String column, TableName parent, List<String> through) {}

    /** The spelling of a group's key that most of its tables use, or else the first of two or the shortest of more. */
    public static ShardKey commonKey(Collection<ShardKey> keys) {
        Multiset<ShardKey> counts = LinkedHashMultiset.create(keys);
        return Collections.min(
                counts.elementSet(),
                Comparator.comparingInt((ShardKey key) -> -counts.count(key))
                        .thenComparingInt(
                                key -> keys.size() > 2 ? key.toString().length() : 0));
    }

    public boolean isReady() {
        return obstacles().isEmpty();
    }

    public List<Finding> obstacles() {
        return findings.stream()
                .filter(finding -> finding.severity() == Finding.Severity.OBSTACLE)
                .toList();
    }

    /** The kinds of its obstacles, in words. */
    public List<String> obstacleKinds() {
        return obstacles().stream()
                .map(Finding::kind)
                .distinct()
                .map(Finding.Kind::words)
                .toList();
    }
}
