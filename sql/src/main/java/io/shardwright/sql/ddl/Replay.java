package io.shardwright.sql.ddl;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.schema.SchemaObject;
import io.shardwright.sql.schema.SchemaObject.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The DDL that brings a node to the schema which a function has left on another. It is worked out from the two nodes'
 * catalogs, since the function's own statements are not known. Whatever could lose rows, or be taken for something
 * else, is refused.
 *
 * @param before the schema of every node before the function ran
 * @param created the relations that are known to be new, and not just renamed
 * @param dropped those that are known to be gone
 */
public record Replay(PlanningContext before, Set<TableName> created, Set<TableName> dropped) {
    public static ShardwrightException refusal(String what) {
        return ShardwrightException.refusal(
                "A function has changed the schema on one node in a way that cannot be repeated on the others: " + what
                        + ".",
                "Run that DDL as a statement of its own, or in a DO block.");
    }

    /** What to run where the objects are {@code present}, in order. There may be more to do after that. */
    public List<String> statements(List<SchemaObject> wanted, List<SchemaObject> present) {
        List<SchemaObject> missing = without(wanted, present);
        if (missing.stream().anyMatch(object -> object.kind() == Kind.RELATION)) {
            // A new relation comes with some of its parts, so the rest is for the next round.
            missing = missing.stream()
                    .filter(object -> object.kind() == Kind.SCHEMA || object.kind() == Kind.RELATION)
                    .toList();
        }
        List<String> statements = new ArrayList<>();
        for (SchemaObject extra : Lists.reverse(without(present, wanted))) {
            boolean gone = extra.relation() != null && dropped.contains(extra.relation());
            if (extra.kind() == Kind.RELATION) {
                require(gone && !hasGlobalIndex(extra.relation()) && !hasChildren(extra.relation()), extra);
            }
            // The rest of a dropped table goes with it.
            if (extra.remove() != null && (!gone || extra.kind() == Kind.RELATION)) {
                requireLocal(extra);
                statements.add(extra.remove());
            }
        }
        for (SchemaObject object : missing) {
            if (object.kind() == Kind.RELATION) {
                require(created.contains(object.relation()) && object.make() != null, object);
            }
            if (object.make() != null) {
                requireLocal(object);
                statements.add(object.make());
            }
        }
        return statements;
    }

    public static boolean areSame(List<SchemaObject> wanted, List<SchemaObject> present) {
        return without(wanted, present).isEmpty() && without(present, wanted).isEmpty();
    }

    public static void requireSame(List<SchemaObject> wanted, List<SchemaObject> present) {
        without(wanted, present).forEach(object -> require(false, object));
        without(present, wanted).forEach(object -> require(false, object));
    }

    /**
     * Judges what was run as a client's own DDL is judged, now that all nodes have it.
     *
     * @param after the schema with the changes
     */
    public void check(List<SchemaObject> wanted, List<String> statements, DdlContext after) {
        for (SchemaObject object : wanted) {
            String sql = object.make();
            if (sql == null || !statements.contains(sql) || object.kind() == Kind.GRANT) {
                continue;
            }
            Optional<Table> table = Optional.ofNullable(object.relation()).flatMap(after.schema()::table);
            if (object.kind() == Kind.PARENT
                    && table.filter(found ->
                                    found.partition() && !(after.distribution(found) instanceof Distribution.Unsharded))
                            .isPresent()) {
                // A table that had rows would hold them on the home node alone.
                TableName root = after.schema().root(table.orElseThrow()).name();
                require(
                        created.contains(object.relation())
                                && after.layout().indexesOf(root).isEmpty(),
                        object);
            } else {
                DdlPlan plan = DdlPlanner.plan(sql, Parser.parse(sql), after);
                require(
                        plan.before().isEmpty()
                                && plan.after().isEmpty()
                                && plan.home().equals(sql.strip()),
                        object);
            }
        }
    }

    /** A key may need a global index, and a partition takes its rows along. */
    private void requireLocal(SchemaObject object) {
        if (object.kind() == Kind.KEY || object.kind() == Kind.PARENT) {
            earlier(object.relation())
                    .map(before::distribution)
                    .ifPresent(place -> require(place instanceof Distribution.Unsharded, object));
        }
    }

    private boolean hasGlobalIndex(@Nullable TableName name) {
        return earlier(name)
                .filter(table ->
                        !before.layout().indexesOf(before.rootName(table)).isEmpty())
                .isPresent();
    }

    private boolean hasChildren(@Nullable TableName name) {
        return earlier(name)
                .map(before::rootName)
                .filter(root -> PlacingRules.placingLinks(before.layout())
                        .anyMatch(link -> link.parent().equals(root) && !dropped.contains(link.child())))
                .isPresent();
    }

    private Optional<Table> earlier(@Nullable TableName name) {
        return Optional.ofNullable(name).flatMap(before.schema()::table);
    }

    private static List<SchemaObject> without(List<SchemaObject> some, List<SchemaObject> others) {
        Set<List<String>> identities =
                others.stream().map(SchemaObject::identity).collect(toSet());
        return some.stream()
                .filter(object -> !identities.contains(object.identity()))
                .toList();
    }

    private static void require(boolean condition, SchemaObject object) {
        if (!condition) {
            throw refusal(object.name());
        }
    }
}
