package io.shardwright.sql.locality;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Lists;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.Attachment;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tells what is left of some code's effects, once all is set aside that it can do on the node of one key: use rows that
 * provably have that key, and append rows to an unsharded table, which the router then carries to the home node.
 *
 * <p>The proof starts from an {@link Anchor}. Each table that a query ties to an anchor, by the key or by a link, becomes
 * an anchor for the rest of that query. Whatever is in doubt is left over. Thread-safe.
 */
public final class Locality {
    private static final int MOST_KEY_CHOICES = 64;
    private static final Cache<Schema, Locality> RECENT =
            CacheBuilder.newBuilder().weakKeys().softValues().maximumSize(32).build();

    /**
     * A function that keeps to the key in some of its arguments.
     *
     * @param rest its other effects
     */
    public record Keyed(LocalFunction function, Effects rest) {}

    /** @param salted the groups in which the rows of one key may lie on several nodes */
    private record Placing(
            Map<TableName, ShardedTable> sharded, Set<TableName> reference, List<Link> links, Set<String> salted) {}

    private final Schema schema;
    private final CodeAnalysis analysis;
    private final Placing placing;
    private final Map<Routine, RoutineBody> bodies = new HashMap<>();
    private final Map<Object, Effects> rests = new HashMap<>();
    private final Map<Routine, Optional<Keyed>> functions = new HashMap<>();

    /** The code whose proofs are under way, and the keys that are being tried for the functions among it. */
    private final Set<Object> open = new HashSet<>();

    private final Map<Routine, Keyed> assumed = new HashMap<>();

    private Locality(Schema schema, Placing placing) {
        this.schema = schema;
        this.analysis = CodeAnalysis.of(schema);
        this.placing = placing;
    }

    public static Locality of(Schema schema, Layout layout) {
        Set<String> salted = layout.groups().values().stream()
                .filter(Group::salted)
                .map(Group::name)
                .collect(Collectors.toSet());
        return of(schema, new Placing(layout.shardedTables(), layout.referenceTables(), layout.links(), salted));
    }

    /** For a design that has not been applied yet. */
    public static Locality of(
            Schema schema, Map<TableName, ShardedTable> sharded, Set<TableName> reference, List<Link> links) {
        return of(schema, new Placing(Map.copyOf(sharded), Set.copyOf(reference), List.copyOf(links), Set.of()));
    }

    private static Locality of(Schema schema, Placing placing) {
        Locality known = RECENT.getIfPresent(schema);
        if (known == null || !known.placing.equals(placing)) {
            known = new Locality(schema, placing);
            RECENT.put(schema, known);
        }
        return known;
    }

    /** What is left of code that is attached to a table. Only a sharded table's triggers and policies have a key. */
    public synchronized Effects rest(Attachment code) {
        Effects all = analysis.attachment(code);
        if (all.tables().isEmpty() || all.isOpaque() || placed(code.table()) == null) {
            return all;
        }
        Object name = List.of(code.table().name(), code.kind(), code.sql(), Optional.ofNullable(code.trigger()));
        Effects known = rests.get(name);
        if (known != null) {
            return known;
        } else if (!open.add(name)) {
            // Code that sets itself off does nothing there that it does not do the first time.
            return all.limitedTo(Set.of());
        }
        try {
            Effects rest = all.limitedTo(leftOver(code, all));
            if (open.size() == 1) {
                rests.put(name, rest);
            }
            return rest;
        } finally {
            open.remove(name);
        }
    }

    /** What is left of reading a table: the effects of its policies. */
    public Effects restOfReading(Table table) {
        return Attachment.policies(table).stream().map(this::rest).reduce(Effects.NONE, Effects::plus);
    }

    /** Present if a routine uses sharded tables, and only their rows with the key that its arguments give. */
    public synchronized Optional<Keyed> keyed(Routine routine) {
        Optional<Keyed> known = functions.get(routine);
        if (known != null) {
            return known;
        } else if (!open.add(routine)) {
            return Optional.ofNullable(assumed.get(routine));
        }
        try {
            Optional<Keyed> found = findKey(routine);
            if (open.size() == 1) {
                functions.put(routine, found);
            }
            return found;
        } finally {
            assumed.remove(routine);
            open.remove(routine);
        }
    }

    /** The function of a trigger, if it is there. */
    synchronized Optional<RoutineBody> body(Trigger trigger) {
        return schema.routines(trigger.function()).stream()
                .filter(routine -> routine.arguments().isEmpty())
                .findFirst()
                .map(this::body);
    }

    private RoutineBody body(Routine routine) {
        return bodies.computeIfAbsent(routine, unused -> new RoutineBody(routine, schema));
    }

    private @Nullable ShardedTable placed(Table table) {
        return placing.sharded.get(schema.root(table).name());
    }

    private Optional<Keyed> findKey(Routine routine) {
        Effects all = analysis.routine(routine);
        Table keyed = all.tables().stream()
                .filter(name -> placing.sharded.containsKey(name)
                        && !placing.sharded.get(name).keyColumns().isEmpty())
                .findFirst()
                .flatMap(schema::table)
                .orElse(null);
        ShardedTable placed = keyed == null ? null : placed(keyed);
        if (keyed == null || placed == null || all.isOpaque()) {
            return Optional.empty();
        }
        List<List<Integer>> choices = placed.keyColumns().stream()
                .map(name -> RoutineKeys.holders(routine, keyed.column(name).orElseThrow())
                        .boxed()
                        .toList())
                .toList();
        RoutineBody body = body(routine);
        for (List<Integer> positions :
                Lists.cartesianProduct(choices).stream().limit(MOST_KEY_CHOICES).toList()) {
            List<String> names = Lists.transform(positions, position -> RoutineKeys.nameOf(routine, position));
            Anchor arguments = new Anchor(
                    placed.group(),
                    names,
                    null,
                    false,
                    values -> (theirs, own) -> values.isPinned(
                            theirs, value -> body.isArgument(value, positions.get(names.indexOf(own)))));
            LocalFunction function = new LocalFunction(routine.name(), placed.group(), names);
            assumed.put(routine, new Keyed(function, all.limitedTo(Set.of())));
            Set<TableName> left = leftOver(body, List.of(arguments));
            if (left.stream().noneMatch(placing.sharded::containsKey)) {
                return Optional.of(new Keyed(function, all.limitedTo(left)));
            }
        }
        return Optional.empty();
    }

    private Set<TableName> leftOver(Attachment code, Effects all) {
        Trigger trigger = code.trigger();
        if (trigger != null) {
            return body(trigger)
                    .map(body -> leftOver(body, rowsOf(trigger, code.table(), body)))
                    .orElse(all.tables());
        } else if (code.kind() != Attachment.Kind.POLICY) {
            return all.tables();
        }
        return BoundQuery.of(
                        "SELECT (%s\n) FROM %s"
                                .formatted(code.sql(), code.table().name().sql()),
                        schema)
                .map(query -> leftOver(
                        query, List.of(), query.bindings.root().sources().get(0), false))
                .orElse(all.tables());
    }

    /**
     * An UPDATE may give NEW another node's key. The row then leaves, and the router refuses the statement. That fails to
     * happen if a BEFORE trigger drops the change or makes it.
     */
    private List<Anchor> rowsOf(Trigger trigger, Table table, RoutineBody body) {
        ShardedTable placed = Objects.requireNonNull(placed(table));
        if (!trigger.forEachRow()) {
            return List.of();
        }
        boolean before = trigger.timing() == Trigger.Timing.BEFORE;
        boolean mayDrop = before
                && trigger.events().contains(Trigger.Event.UPDATE)
                && (body.mentions("return", "null")
                        || (body.mentions("return", "old") && !trigger.events().contains(Trigger.Event.DELETE)));
        // Fields of the two rows can be mixed only where one field is enough.
        boolean single = placed.keyColumns().size() <= 1
                && placing.links.stream().allMatch(link -> link.columns().size() == 1);
        List<Set<String>> rows = mayDrop
                ? List.of(Set.of("old"))
                : single ? List.of(Set.of("old", "new")) : List.of(Set.of("old"), Set.of("new"));
        return rows.stream()
                .map(names -> new Anchor(
                        placed.group(),
                        placed.keyColumns(),
                        schema.root(table).name(),
                        !before,
                        values -> (theirs, own) -> values.isPinned(theirs, value -> body.isField(value, names, own))
                                && !(before && isSetByOthers(table, trigger, own))))
                .toList();
    }

    private boolean isSetByOthers(Table table, Trigger trigger, String column) {
        return table.triggers().stream().anyMatch(other -> !other.equals(trigger) && analysis.mayAssign(other, column));
    }

    private Set<TableName> leftOver(RoutineBody body, List<Anchor> anchors) {
        Set<TableName> left = new HashSet<>(body.unseen());
        boolean catches = body.mentions("exception", "when");
        body.queries().forEach(query -> left.addAll(leftOver(query, anchors, null, catches)));
        return left;
    }

    /**
     * @param own the source whose rows the code runs for, if it is one of the query's
     * @param catches whether the code handles errors
     */
    private Set<TableName> leftOver(BoundQuery query, List<Anchor> given, @Nullable Source own, boolean catches) {
        List<Anchor> anchors = new ArrayList<>(given);
        List<BoundQuery.Use> pending = new ArrayList<>(query.uses());
        for (int before = -1; before != pending.size(); ) {
            before = pending.size();
            pending.removeIf(use -> {
                boolean local = use.source() == own || isLocal(use, anchors);
                if (local && !use.inserts()) {
                    anchors.add(anchorOf(use.source()));
                }
                return local;
            });
        }
        Set<TableName> left = new HashSet<>(query.implied());
        pending.stream()
                .filter(use -> !isAppend(use, catches))
                .forEach(use -> left.add(schema.root(use.source().table()).name()));
        // The policies of the table that a policy is on are not run again for it.
        query.attachments().stream()
                .filter(code ->
                        own == null || !code.table().name().equals(own.table().name()))
                .forEach(code -> left.addAll(rest(code).tables()));
        for (Expression.Call call : query.calls()) {
            for (Routine routine : query.routines(
                    call.name().schema().orElse(null), call.name().simple())) {
                left.addAll(restOfCall(query.arguments(call, routine), routine, anchors));
            }
        }
        return left;
    }

    private Set<TableName> restOfCall(BoundQuery.Values arguments, Routine routine, List<Anchor> anchors) {
        Effects all = analysis.routine(routine);
        if (all.tables().stream().noneMatch(placing.sharded::containsKey)) {
            return all.tables().isEmpty() || open.contains(routine) ? all.tables() : restWithoutKey(routine);
        }
        return keyed(routine)
                .filter(keyed -> anchors.stream()
                        .anyMatch(anchor -> isWhole(anchor)
                                && anchor.group().equals(keyed.function().group())
                                && anchor.givesKey(arguments, keyed.function().arguments())))
                .map(Keyed::rest)
                .orElse(all)
                .tables();
    }

    private Set<TableName> restWithoutKey(Routine routine) {
        open.add(routine);
        try {
            return leftOver(body(routine), List.of());
        } finally {
            open.remove(routine);
        }
    }

    private Anchor anchorOf(Source source) {
        ShardedTable placed = Objects.requireNonNull(placed(source.table()));
        return new Anchor(
                placed.group(),
                placed.keyColumns(),
                schema.root(source.table()).name(),
                false,
                values -> (theirs, own) -> values.follows(theirs, source.field(own)));
    }

    private boolean isWhole(Anchor anchor) {
        return !placing.salted.contains(anchor.group());
    }

    private boolean isLocal(BoundQuery.Use use, List<Anchor> anchors) {
        Table root = schema.root(use.source().table());
        ShardedTable placed = placed(root);
        return placed != null
                && writesInPlace(use, root, placed)
                && anchors.stream()
                        .anyMatch(anchor -> isWhole(anchor) && anchor.holds(use, root, placed, placing.links));
    }

    /** Whether the rows keep their key, and any that they could conflict with have it too. */
    private static boolean writesInPlace(BoundQuery.Use use, Table root, ShardedTable placed) {
        Block write = use.write();
        if (write == null) {
            return true;
        }
        List<String> key = placed.parent().map(Link::columns).orElse(placed.keyColumns());
        if (key.stream().anyMatch(WriteTarget.of(write).orElseThrow()::isAssigned)) {
            return false;
        }
        if (!(write.core() instanceof Dml.Insert insert) || insert.onConflict() == null) {
            return true;
        }
        List<String> named = insert.onConflict().target().items().stream()
                .map(item -> item instanceof Expression.ColumnRef column
                        ? column.name().simple()
                        : "")
                .toList();
        return named.isEmpty()
                ? root.uniqueIndexes().stream()
                        .allMatch(index -> index.columns().containsAll(key))
                : named.containsAll(key);
    }

    /** Whether it adds rows to an unsharded table, and cannot tell that they reach the table only afterwards. */
    private boolean isAppend(BoundQuery.Use use, boolean catches) {
        Table root = schema.root(use.source().table());
        Block write = use.write();
        return write != null
                && write.core() instanceof Dml.Insert insert
                && insert.onConflict() == null
                && placed(root) == null
                && !placing.reference.contains(root.name())
                && !root.temporary()
                && Stream.concat(Stream.of(root), schema.descendants(root.name()).stream())
                        .allMatch(table -> takesRowsLater(table, catches));
    }

    private static boolean takesRowsLater(Table table, boolean catches) {
        return table.isTable()
                && table.foreignKeys().isEmpty()
                && table.exclusions().isEmpty()
                && !table.rowSecurity().enabled()
                && table.uniqueIndexes().stream()
                        .allMatch(index -> !index.deferrable()
                                && (!catches
                                        || index.columns().stream()
                                                .anyMatch(name -> table.column(name)
                                                        .filter(Column::isGeneratedId)
                                                        .isPresent())));
    }
}
