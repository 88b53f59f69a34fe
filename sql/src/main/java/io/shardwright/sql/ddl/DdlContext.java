package io.shardwright.sql.ddl;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.syntax.Name;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What the planning of a statement depends on besides its text.
 *
 * @param schema as the client's session sees it before the statement
 * @param database the name of the home node's database; those of the other nodes may differ
 * @param now gives the start of the client's transaction, as an expression of type timestamptz that is the same on
 *     every node
 */
public record DdlContext(
        Schema schema,
        Layout layout,
        List<String> searchPath,
        String database,
        String routerRole,
        Supplier<String> now) {
    Optional<Table> table(Name name) {
        return schema.table(name.schema().orElse(null), name.simple(), searchPath);
    }

    Distribution distribution(Table table) {
        return layout.distribution(schema, table);
    }

    /** A table that the schema lacks is new, or the server will say that it is missing. */
    Distribution distribution(Name name) {
        return table(name).map(this::distribution).orElseGet(Distribution.Unsharded::new);
    }

    boolean isDistributed(Name name) {
        return !(distribution(name) instanceof Distribution.Unsharded);
    }

    boolean isTemporary(Name name) {
        return name.schema()
                        .filter(schema -> schema.startsWith(Schema.TEMPORARY))
                        .isPresent()
                || table(name).filter(Table::temporary).isPresent();
    }

    Effects effects(String sql) {
        return CodeAnalysis.of(schema).text(sql, searchPath);
    }

    /** Of a part of a definition, in which only a query can name a relation that is read. */
    Effects expressions(String clauses) {
        return CodeAnalysis.of(schema).clauses(clauses, searchPath);
    }

    /** Why code with these effects cannot run on the home node alone, as words that follow "it". */
    Optional<String> reachesShards(Effects effects) {
        if (effects.isOpaque() && !layout.shardedTables().isEmpty()) {
            return Optional.of("runs code that cannot be analysed, which may use sharded tables");
        }
        return namesShards(effects);
    }

    /** The same, but only by the tables that the code is seen to use. */
    Optional<String> namesShards(Effects effects) {
        return effects.tables().stream()
                .filter(layout.shardedTables()::containsKey)
                .findFirst()
                .map(table -> "uses the sharded table " + table);
    }

    /** Why code with these effects would not work alike on every node, as words that follow "it". */
    Optional<String> differsAmongNodes(Effects effects) {
        if (effects.isOpaque()) {
            return Optional.of("runs code that cannot be analysed, which may use any table");
        }
        return reachesShards(effects)
                .or(() -> effects.writes().stream().findFirst().map(table -> "writes to " + table))
                .or(() -> effects.reads().stream()
                        .filter(table -> !layout.referenceTables().contains(table))
                        .findFirst()
                        .map(table -> "reads " + table + ", whose rows are on the home node only"));
    }
}
