package io.shardwright.sql.effects;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.effects.CodeScanner.Dialect;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Statement;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The names for which a schema change makes earlier routing wrong. A name stands for every relation, routine and operator
 * that has it, in any schema.
 */
public record ChangedNames(Set<String> names) {
    public ChangedNames {
        names = ImmutableSet.copyOf(names);
    }

    public static ChangedNames between(Schema before, Layout layoutBefore, Schema after, Layout layoutAfter) {
        Meanings old = new Meanings(before, layoutBefore);
        Meanings now = new Meanings(after, layoutAfter);
        Set<String> changed = Sets.union(old.notable, now.notable).stream()
                .filter(name -> !old.byName.get(name).equals(now.byName.get(name)))
                .collect(Collectors.toCollection(HashSet::new));
        for (Deque<String> left = new ArrayDeque<>(changed); !left.isEmpty(); ) {
            String name = left.remove();
            Sets.union(old.users.get(name), now.users.get(name)).stream()
                    .filter(changed::add)
                    .forEach(left::add);
        }
        return new ChangedNames(changed);
    }

    /** Whether a statement may use one of the names. */
    public boolean areUsedBy(String sql) {
        Statement statement = Parser.parse(sql);
        Mentions mentions = statement instanceof Statement.Do block
                ? CodeScanner.scan(block.body(), Dialect.PLPGSQL)
                : CodeScanner.scan(sql, statement instanceof Dml ? Dialect.SQL : Dialect.UNKNOWN);
        return mentions.traits.contains(Trait.DYNAMIC_SQL) || namesIn(mentions).anyMatch(names::contains);
    }

    private static Stream<String> namesIn(Mentions mentions) {
        Stream<Mentions.Reference> references = Streams.concat(
                mentions.reads.stream(),
                mentions.calls.stream(),
                mentions.writes.stream().map(Mentions.Write::relation));
        return Streams.concat(
                references.map(Mentions.Reference::name), mentions.attributes.stream(), mentions.operators.stream());
    }

    /** All that routing makes of each name in one schema, as values that are only compared. */
    private static final class Meanings {
        private static final String HOME = "the home node";
        private static final String ANYTHING = "any table";

        final SetMultimap<String, Object> byName = HashMultimap.create();
        /** Those that mean more than the home node, which is where a name that is not known goes. */
        final Set<String> notable = new HashSet<>();
        /** For a name, the views and routines that use it and that the planner may look into. */
        final SetMultimap<String, String> users = HashMultimap.create();

        private final Schema schema;
        private final Layout layout;
        private final CodeAnalysis code;

        Meanings(Schema schema, Layout layout) {
            this.schema = schema;
            this.layout = layout;
            this.code = CodeAnalysis.of(schema);
            schema.tables().stream().filter(table -> !table.temporary()).forEach(this::addRelation);
            schema.routines().stream()
                    .filter(routine -> !routine.name().schema().equals(Schema.TEMPORARY))
                    .forEach(routine ->
                            addCode(routine.name(), routine.arguments(), code.routine(routine), routine.body()));
            schema.operators().forEach(operator -> {
                add(operator.symbol(), operator, reach(code.operator(operator.symbol())));
                users.put(operator.function().name(), operator.symbol());
            });
        }

        private void addRelation(Table table) {
            Effects effects = code.reading(table);
            for (Trigger.Event event : Trigger.Event.values()) {
                effects = effects.plus(code.writing(table, event));
            }
            if (table.kind() == Table.Kind.VIEW) {
                addCode(
                        table.name(),
                        List.of(),
                        effects,
                        table.view().orElseThrow().definition());
            } else {
                Object place = place(table);
                Set<Object> reach = reach(effects);
                reach.add(place);
                add(table.name().name(), List.of(table.name(), place), reach);
            }
        }

        private void addCode(TableName name, Object overload, Effects effects, String text) {
            Set<Object> reach = reach(effects);
            boolean lookedInto = !effects.distributed(layout).isEmpty();
            add(name.name(), List.of(name, overload, effects.traits(), lookedInto ? text : ""), reach);
            if (lookedInto) {
                namesIn(CodeScanner.scan(text, Dialect.SQL)).forEach(used -> users.put(used, name.name()));
            }
        }

        private void add(String name, Object identity, Set<Object> reach) {
            byName.put(name, List.of(identity, reach));
            if (!reach.equals(Set.of(HOME))) {
                notable.add(name);
            }
        }

        private Set<Object> reach(Effects effects) {
            Set<Object> reach = new HashSet<>(effects.isOpaque() ? Set.of(ANYTHING) : Set.of());
            effects.tables().forEach(name -> schema.table(name).map(this::place).ifPresent(reach::add));
            return reach;
        }

        private Object place(Table table) {
            Distribution distribution = layout.distribution(schema, table);
            if (!(distribution instanceof Distribution.Sharded sharded)) {
                return distribution instanceof Distribution.Unsharded ? HOME : distribution;
            }
            List<String> key = sharded.parent().map(Link::columns).orElse(sharded.keyColumns());
            return List.of(
                    sharded.group().name(),
                    // A plan may rest on any link that leads to or from the table.
                    layout.links().stream()
                            .filter(link -> List.of(link.child(), link.parent())
                                    .contains(schema.root(table).name()))
                            .collect(Collectors.toSet()),
                    // A write that was routed before its table had such an index would not commit.
                    layout.indexesOf(schema.root(table).name()).stream()
                            .filter(GlobalIndex::sync)
                            .map(GlobalIndex::id)
                            .toList(),
                    key,
                    key.stream().map(table::columnIndex).toList(),
                    key.stream()
                            .map(name -> table.column(name).map(Column::type))
                            .toList());
        }
    }
}
