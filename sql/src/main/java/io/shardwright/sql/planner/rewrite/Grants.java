package io.shardwright.sql.planner.rewrite;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.planner.analysis.Analysis;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/** Checks the privileges that PostgreSQL would have checked, had a view or function stayed in the statement. */
public record Grants(Analysis analysis) {
    static final String CLIENT = "CURRENT_USER";

    void requireExecute(Routine routine) {
        String signature = routine.arguments().stream()
                .map(Routine.Argument::type)
                .collect(joining(", ", routine.name().sql() + "(", ")"));
        if (!holds("pg_catalog.has_function_privilege(%s, 'EXECUTE')".formatted(Quoting.literal(signature)))) {
            throw denied("function", routine.name().name());
        }
    }

    /** The privileges of a view's owner on what it reads. The client must be able to name all of that. */
    void requireOwnersUse(Source view) {
        if (!view.table().view().orElseThrow().securityInvoker()) {
            relationsIn(Objects.requireNonNull(view.body()))
                    .forEach(source -> require(Quoting.literal(view.table().owner()), source));
        }
    }

    /** Whether a view's definition gives the client what the view does, with no privilege that the client lacks. */
    public boolean clientCanRunDefinition(Source view) {
        List<String> conditions = new ArrayList<>(List.of("true"));
        if (!view.table().view().orElseThrow().securityInvoker()) {
            for (Source source : relationsIn(Objects.requireNonNull(view.body()))) {
                conditions.add(mayUse(CLIENT, source));
                if (source.table().rowSecurity().enabled()) {
                    // The owner's policies apply.
                    conditions.add(CLIENT + " OPERATOR(pg_catalog.=) "
                            + Quoting.literal(view.table().owner()));
                }
            }
        }
        // Naming an object in a schema without USAGE is an error, even for these functions.
        return canName(view.table().view().orElseThrow().definition()) && holds(String.join(" AND ", conditions));
    }

    /** Whether the client may insert through some views, and also into the table under them, and read what it returns. */
    boolean clientCanInsertUnder(WriteTarget target) {
        List<String> wanted = target.named().references().isEmpty() ? List.of("INSERT") : List.of("INSERT", "SELECT");
        List<String> conditions = new ArrayList<>();
        List<String> roles = new ArrayList<>(List.of(CLIENT));
        for (Source source : target.chain()) {
            for (String privilege : wanted) {
                roles.forEach(role -> conditions.add(
                        "pg_catalog.has_table_privilege(%s, %s, '%s')".formatted(role, name(source), privilege)));
            }
            roles.add(Quoting.literal(source.table().owner()));
        }
        return target.chain().stream()
                        .allMatch(source -> canName(source.table().name().sql()))
                && holds(String.join(" AND ", conditions));
    }

    /** Whether the client has USAGE on the schemas in some SQL. A stored definition needs none. */
    boolean canName(String sql) {
        Tokens tokens = Tokens.of(sql);
        String qualifiers = tokens.indexes()
                .filter(index -> tokens.isName(index) && tokens.is(index + 1, "."))
                .mapToObj(index -> Quoting.literal(tokens.value(index)))
                .distinct()
                .collect(joining(", "));
        return qualifiers.isEmpty() || holds("""
                NOT EXISTS (SELECT FROM pg_catalog.pg_namespace
                            WHERE nspname IN (%s) AND NOT pg_catalog.has_schema_privilege(oid, 'USAGE'))""".formatted(qualifiers));
    }

    /** Whether the client may read every column of a relation. */
    public boolean clientCanReadAll(Source source) {
        return holds(maySelect(CLIENT, source, Set.copyOf(source.table().columnNames())));
    }

    /** @param role as an SQL expression */
    void require(String role, Source source) {
        if (!holds(mayUse(role, source))) {
            throw denied(
                    source.kind() == Source.Kind.VIEW ? "view" : "table",
                    source.table().name().name());
        }
    }

    private static ShardwrightException denied(String kind, String name) {
        return new ShardwrightException(SqlState.INSUFFICIENT_PRIVILEGE, "permission denied for " + kind + " " + name);
    }

    private boolean holds(String condition) {
        return analysis.context.privileges().holds().test(condition);
    }

    /** The tables and views that a view's own definition names. */
    private static List<Source> relationsIn(Block definition) {
        List<Source> relations = definition.sources().stream()
                .filter(source -> source.kind() == Source.Kind.TABLE || source.kind() == Source.Kind.VIEW)
                .toList();
        List<Source> found = new ArrayList<>(relations);
        definition.children().stream()
                .filter(child -> relations.stream().noneMatch(relation -> relation.body() == child))
                .forEach(child -> found.addAll(relationsIn(child)));
        return found;
    }

    private static String mayUse(String role, Source source) {
        Set<String> columns = new TreeSet<>();
        for (Reference reference : source.references()) {
            Field field = reference.field();
            if (field != null) {
                columns.add(field.column().map(Column::name).orElse(field.name()));
            } else {
                columns.addAll(source.table().columnNames());
            }
        }
        return maySelect(role, source, columns) + (isLocked(source) ? " AND " + anyColumn(role, source, "UPDATE") : "");
    }

    private static String maySelect(String role, Source source, Set<String> columns) {
        return columns.isEmpty()
                ? anyColumn(role, source, "SELECT")
                : columns.stream()
                        .sorted()
                        .map(column -> "pg_catalog.has_column_privilege(%s, %s, %s, 'SELECT')"
                                .formatted(role, name(source), Quoting.literal(column)))
                        .collect(joining(" AND "));
    }

    private static String anyColumn(String role, Source source, String privilege) {
        return "pg_catalog.has_any_column_privilege(%s, %s, '%s')".formatted(role, name(source), privilege);
    }

    private static String name(Source source) {
        return Quoting.literal(source.table().name().sql());
    }

    /** Whether a locking clause reaches it, which it does through subqueries and views in FROM. */
    public static boolean isLocked(Source source) {
        Block block = source.block();
        Block parent = block.parent();
        return block.locking().stream().anyMatch(locking -> locking.appliesTo(source.name()))
                || (parent != null
                        && parent.sources().stream()
                                .anyMatch(outer ->
                                        outer.body() == block && outer.commonTable() == null && isLocked(outer)));
    }
}
