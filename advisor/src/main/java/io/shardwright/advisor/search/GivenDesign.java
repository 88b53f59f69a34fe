package io.shardwright.advisor.search;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.shardwright.advisor.judge.Constraints;
import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.simulation.Role;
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
import java.util.Optional;
import java.util.stream.Stream;

/** Puts a design that the user has, in a file or in a cluster, into the terms of the simulation. */
public final class GivenDesign {
    private GivenDesign() {}

    /** The role of each table that leaves the home node. Tables that the data lacks are left out. */
    public static Map<TableName, Role> roles(Design given, Profiler profiler, Constraints constraints) {
        Design design = given.spelledAs(profiler.dataset().schema());
        Map<TableName, Role> roles = new LinkedHashMap<>();
        design.reference().forEach(table -> roles.put(table, Role.Whole.REFERENCE));
        for (GroupDesign group : design.groups()) {
            Map<TableName, ShardKey> tables = Maps.filterKeys(
                    group.tables(), table -> profiler.dataset().table(table).isPresent());
            if (!tables.isEmpty()) {
                Role.Group map = map(group, tables, profiler);
                tables.forEach((table, key) -> {
                    List<List<String>> indexes =
                            indexes(design, table, constraints.uniqueIndexColumns(profiler.table(table), key));
                    roles.put(table, new Role.Sharded(map, key).withIndexes(indexes));
                });
                group.children().forEach((table, parent) -> {
                    if (profiler.dataset().table(table).isPresent()
                            && !parent.by().isEmpty()) {
                        ShardKey link = new ShardKey(
                                parent.by().stream().map(ShardKey::hashed).toList());
                        List<List<String>> indexes =
                                indexes(design, table, constraints.uniqueIndexColumns(profiler.table(table), link));
                        roles.put(
                                table,
                                new Role.Sharded(
                                        map,
                                        link,
                                        Optional.of(parent.linkFrom(table).asForeignKey()),
                                        indexes));
                    }
                });
            }
        }
        return roles;
    }

    private static Role.Group map(GroupDesign group, Map<TableName, ShardKey> tables, Profiler profiler) {
        TableName lead = Collections.max(
                tables.keySet(),
                Comparator.comparingLong(table -> profiler.table(table).rows()));
        ShardKey key = requireNonNull(tables.get(lead));
        List<KeyField> fields = key.fields().stream()
                .map(field -> new KeyField(
                        profiler.table(lead).field(field.name()).keyType().orElseThrow(), field.hashed()))
                .toList();
        return new Role.Group(
                lead, key, group.placement().kind(), group.placement().size(), group.boundaries(fields));
    }

    /** Those that it declares, and those that {@code apply} adds for unique keys. */
    private static List<List<String>> indexes(Design design, TableName table, List<List<String>> unique) {
        Stream<List<String>> declared = design.indexes().stream()
                .filter(index -> index.table().equals(table))
                .map(IndexDesign::columns);
        return Stream.concat(declared, unique.stream()).distinct().toList();
    }
}
