package io.shardwright.core.schema;

import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The users' relations, routines and operators in one database, at one moment. System catalogs are not in it.
 *
 * <p>The reading session's temporary relations are in schema {@value #TEMPORARY}, whatever its real name. A search path
 * is a list of schema names with {@code $user} already replaced.
 */
public final class Schema {
    public static final String TEMPORARY = "pg_temp";
    public static final String CATALOG = "pg_catalog";
    public static final Schema EMPTY = of(List.of());

    private final ImmutableMap<TableName, Table> tables;
    private final ImmutableListMultimap<String, Routine> routines;
    private final ImmutableListMultimap<String, Operator> operators;
    private final ImmutableListMultimap<TableName, Table> children;
    private final ImmutableListMultimap<String, TypeCode> types;
    private final BuiltIns builtIns;

    public Schema(
            List<Table> tables,
            List<Routine> routines,
            List<Operator> operators,
            List<TypeCode> types,
            BuiltIns builtIns) {
        this.types = Multimaps.index(types, TypeCode::name);
        this.tables = Maps.uniqueIndex(tables, Table::name);
        this.routines = Multimaps.index(routines, routine -> routine.name().name());
        this.operators = Multimaps.index(operators, Operator::symbol);
        this.builtIns = builtIns;
        ImmutableListMultimap.Builder<TableName, Table> byParent = ImmutableListMultimap.builder();
        tables.forEach(table -> table.parents().forEach(parent -> byParent.put(parent, table)));
        this.children = byParent.build();
    }

    /** A schema whose types have no code. */
    public Schema(List<Table> tables, List<Routine> routines, List<Operator> operators, BuiltIns builtIns) {
        this(tables, routines, operators, List.of(), builtIns);
    }

    public static Schema of(List<Table> tables) {
        return new Schema(tables, List.of(), List.of(), BuiltIns.NONE);
    }

    public Schema withTables(List<Table> others) {
        return new Schema(others, routines(), operators(), types(), builtIns);
    }

    /** Every relation, of every kind. */
    public List<Table> tables() {
        return tables.values().asList();
    }

    public Optional<Table> table(TableName name) {
        return Optional.ofNullable(tables.get(name));
    }

    /** The relation that a statement means. Temporary ones come first, unless the path gives them another place. */
    public Optional<Table> table(@Nullable String schema, String name, List<String> searchPath) {
        if (schema != null) {
            return table(new TableName(schema, name));
        }
        Table found = searchPath.contains(TEMPORARY) ? null : tables.get(new TableName(TEMPORARY, name));
        for (int index = 0; found == null && index < searchPath.size(); index++) {
            found = tables.get(new TableName(searchPath.get(index), name));
        }
        return Optional.ofNullable(found);
    }

    /** The table at the top of a partition's tree, or the table itself if it is no partition. */
    public Table root(Table table) {
        return table.partitionOf().flatMap(this::table).map(this::root).orElse(table);
    }

    /** The table's partitions and heirs at every depth, parents before their children. */
    public List<Table> descendants(TableName name) {
        List<Table> found = new ArrayList<>(children.get(name));
        for (int index = 0; index < found.size(); index++) {
            found.addAll(children.get(found.get(index).name()));
        }
        return found.stream().distinct().toList();
    }

    public List<Routine> routines() {
        return routines.values().asList();
    }

    /** Every overload of a routine. */
    public List<Routine> routines(TableName name) {
        return routines(name.schema(), name.name(), List.of());
    }

    /** Every routine that a call could mean. Types choose among them, so all on the path are given, in its order. */
    public List<Routine> routines(@Nullable String schema, String name, List<String> searchPath) {
        List<Routine> named = routines.get(name);
        if (named.isEmpty()) {
            return named;
        }
        return (schema == null ? Stream.concat(Stream.of(CATALOG), searchPath.stream()) : Stream.of(schema))
                .distinct()
                .flatMap(place ->
                        named.stream().filter(routine -> routine.name().schema().equals(place)))
                .toList();
    }

    public List<Operator> operators() {
        return operators.values().asList();
    }

    /** The users' operators with this symbol, in any schema. */
    public List<Operator> operators(String symbol) {
        return operators.get(symbol);
    }

    public List<TypeCode> types() {
        return types.values().asList();
    }

    /** The users' types of this name, in any schema. Those of tables' rows are listed only if they have code. */
    public List<TypeCode> types(String name) {
        return types.get(name);
    }

    public BuiltIns builtIns() {
        return builtIns;
    }
}
