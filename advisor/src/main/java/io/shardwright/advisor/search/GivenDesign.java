package io.shardwright.advisor.search;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.shardwright.advisor.judge.Constraints;
import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.simulation.Role;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.TableName;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Puts a design that the user has, in a file or in a cluster, into the terms of the simulation. */
public final class GivenDesign {
    private final Profiler profiler;
    private final Constraints constraints;
    private final Design design;

    private GivenDesign(Design design, Profiler profiler, Constraints constraints) {
        this.profiler = profiler;
        this.constraints = constraints;
        this.design = design.spelledAs(profiler.dataset().schema());
    }

    /** The role of each table that leaves the home node. Tables that the data lacks are left out. */
    public static Map<TableName, Role> roles(Design design, Profiler profiler, Constraints constraints) {
        return new GivenDesign(design, profiler, constraints).roles();
    }

    private Map<TableName, Role> roles() {
        Map<TableName, Role> roles = new LinkedHashMap<>();
        design.reference().forEach(table -> roles.put(table, Role.Whole.REFERENCE));
        for (GroupDesign group : design.groups()) {
            Map<TableName, ShardKey> tables = Maps.filterKeys(
                    group.tables(), table -> profiler.dataset().table(table).isPresent());
            if (!tables.isEmpty()) {
                Role.Group map = map(group, tables);
                tables.forEach(
                        (table, key) -> roles.put(table, new Role.Sharded(map, key).withIndexes(indexes(table, key))));
            }
        }
        return roles;
    }

    private Role.Group map(GroupDesign group, Map<TableName, ShardKey> tables) {
        TableName lead = Collections.max(
                tables.keySet(),
                Comparator.comparingLong(table -> profiler.table(table).table().rows()));
        ShardKey key = requireNonNull(tables.get(lead));
        List<KeyField> fields = key.fields().stream()
                .map(field -> new KeyField(
                        profiler.table(lead).field(field.name()).keyType().orElseThrow(), field.hashed()))
                .toList();
        return new Role.Group(
                lead, key, group.placement().kind(), group.placement().size(), group.boundaries(fields));
    }

    /** Those that it declares, and those that {@code apply} adds for unique keys. */
    private List<List<String>> indexes(TableName table, ShardKey key) {
        return Stream.concat(
                        design.indexes().stream()
                                .filter(index -> index.table().equals(table))
                                .map(IndexDesign::columns),
                        constraints.globalUniqueKeys(profiler.table(table), key).stream()
                                .map(DataTable.Index::fields))
                .distinct()
                .toList();
    }
}
