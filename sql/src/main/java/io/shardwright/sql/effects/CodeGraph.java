package io.shardwright.sql.effects;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.Multimaps;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Operator;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.StandIns;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.core.schema.Trigger.Event;
import io.shardwright.core.schema.TypeCode;
import io.shardwright.sql.effects.CodeScanner.Dialect;
import io.shardwright.sql.lexer.Tokens;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A schema's code as a graph: each unit has effects of its own, and leads to the units that it calls, reads or fires. */
final class CodeGraph {
    /** Something that runs. */
    sealed interface Unit {}

    /** A call of a routine. */
    record Called(Routine routine) implements Unit {}

    /** A scan of a relation. */
    record Read(TableName relation) implements Unit {}

    /** A write to a relation. */
    record Written(TableName relation, Event event) implements Unit {}

    /** The code that a write to a relation sets off, without the write and its cascades themselves. */
    record Fired(TableName relation, Event event) implements Unit {}

    /** The defaults that code leaves an insert into a relation to compute. */
    record Defaulted(TableName relation) implements Unit {}

    /** A value of a type, or of a relation's row type. */
    record Value(String type) implements Unit {}

    /** A unit's own effects, and where it leads. */
    static final class Step {
        private final Set<TableName> reads = new LinkedHashSet<>();
        private final Set<TableName> writes = new LinkedHashSet<>();
        private final Set<Trait> traits = EnumSet.noneOf(Trait.class);
        private final Set<String> settings = new LinkedHashSet<>();
        private final Set<String> settingsRead = new LinkedHashSet<>();
        private final Set<Unit> next = new LinkedHashSet<>();

        void leadTo(Unit unit) {
            next.add(unit);
        }

        void add(Effects effects) {
            traits.addAll(effects.traits());
            settings.addAll(effects.settings());
            settingsRead.addAll(effects.namedReads());
        }
    }

    private record Referrer(Table table, ForeignKey key) {}

    private final Schema schema;
    private final ImmutableListMultimap<String, Table> tablesByName;
    private final ImmutableListMultimap<String, Routine> routinesByName;
    private final ImmutableListMultimap<TableName, Referrer> referrers;
    private final Map<Unit, Step> steps = new ConcurrentHashMap<>();

    CodeGraph(Schema schema) {
        this.schema = schema;
        this.tablesByName =
                Multimaps.index(schema.tables(), table -> table.name().name());
        this.routinesByName =
                Multimaps.index(schema.routines(), routine -> routine.name().name());
        this.referrers = Multimaps.index(
                schema.tables().stream()
                        .flatMap(table -> table.foreignKeys().stream().map(key -> new Referrer(table, key)))
                        .toList(),
                referrer -> referrer.key().target());
    }

    /** The effects of a step and of all that can be reached from it, however the code recurses. */
    Effects closure(Step first) {
        Step total = new Step();
        Deque<Step> pending = new ArrayDeque<>(List.of(first));
        while (!pending.isEmpty()) {
            Step step = pending.remove();
            total.reads.addAll(step.reads);
            total.writes.addAll(step.writes);
            total.traits.addAll(step.traits);
            total.settings.addAll(step.settings);
            total.settingsRead.addAll(step.settingsRead);
            for (Unit unit : step.next) {
                if (total.next.add(unit)) {
                    pending.add(steps.computeIfAbsent(unit, this::expand));
                }
            }
        }
        return new Effects(total.reads, total.writes, total.traits, total.settings, total.settingsRead);
    }

    void addEverything(Step step) {
        schema.routines().forEach(routine -> step.leadTo(new Called(routine)));
        for (Table table : schema.tables()) {
            Stream.of(Event.values()).forEach(event -> step.leadTo(new Fired(table.name(), event)));
        }
    }

    private Step expand(Unit unit) {
        Step step = new Step();
        if (unit instanceof Called called) {
            addRoutine(step, called.routine());
        } else if (unit instanceof Read read) {
            schema.table(read.relation()).ifPresent(table -> addRead(step, table));
        } else if (unit instanceof Written written) {
            schema.table(written.relation()).ifPresent(table -> addWrite(step, table, written.event()));
        } else if (unit instanceof Fired fired) {
            schema.table(fired.relation()).ifPresent(table -> addFired(step, table, fired.event()));
        } else if (unit instanceof Defaulted defaulted) {
            schema.table(defaulted.relation()).ifPresent(table -> {
                addDefaults(step, table);
                bases(table).forEach(base -> step.leadTo(new Defaulted(base.name())));
            });
        } else if (unit instanceof Value value) {
            addValue(step, value);
        }
        return step;
    }

    private void addRoutine(Step step, Routine routine) {
        addSql(step, routine.argumentDefaults());
        Stream.concat(routine.arguments().stream(), routine.results().stream())
                .forEach(argument -> step.leadTo(new Value(typeName(argument.type()))));
        step.leadTo(new Value(typeName(routine.returnType())));
        // A SET clause is undone on return, but leaves a custom setting defined.
        routine.settings().stream()
                .map(setting -> Ascii.toLowerCase(setting.substring(0, setting.indexOf('='))))
                .filter(name -> name.contains("."))
                .forEach(step.settings::add);
        if (routine.language().equals("sql") || routine.language().equals("plpgsql")) {
            Dialect dialect = routine.language().equals("sql") ? Dialect.SQL : Dialect.PLPGSQL;
            addCode(step, routine.body(), dialect, pinnedPath(routine));
            if (fetchesCallersCursor(routine)) {
                step.traits.add(Trait.DYNAMIC_SQL);
            }
        } else if (routine.kind() == Routine.Kind.AGGREGATE && routine.body().contains("(")) {
            addSql(step, routine.body());
        } else {
            step.add(KnownFunctions.unreadable(routine, schema.builtIns()));
        }
    }

    private static boolean fetchesCallersCursor(Routine routine) {
        if (routine.arguments().stream().noneMatch(argument -> argument.type().startsWith("refcursor"))) {
            return false;
        }
        Tokens tokens = Tokens.of(routine.body());
        return tokens.indexes()
                .anyMatch(index -> (tokens.is(index, "fetch") || tokens.is(index, "move"))
                        && StatementStarts.mayStartAt(tokens, index));
    }

    /** The name of a user's type, or of its elements, from the text that {@code format_type} gives. */
    static String typeName(String formatted) {
        Tokens tokens = Tokens.of(formatted);
        return tokens.is(1, ".") ? tokens.value(2) : TypeCode.BUILT_IN;
    }

    private void addValue(Step step, Value value) {
        for (TypeCode type : schema.types(value.type())) {
            type.parts().forEach(part -> step.leadTo(new Value(part)));
            addSql(step, String.join(", ", type.implied()));
            addSql(step, String.join(", ", type.checks()));
        }
        for (Table table : tablesByName.get(value.type())) {
            table.columns().forEach(column -> step.leadTo(new Value(typeName(column.type()))));
        }
    }

    private static @Nullable List<String> pinnedPath(Routine routine) {
        for (String setting : routine.settings()) {
            if (setting.startsWith("search_path=") && !setting.contains("$user")) {
                Tokens tokens = Tokens.of(setting.substring(setting.indexOf('=') + 1));
                return tokens.indexes()
                        .filter(tokens::isName)
                        .mapToObj(tokens::value)
                        .toList();
            }
        }
        return null;
    }

    private void addRead(Step step, Table table) {
        if (table.kind() == Table.Kind.SEQUENCE) {
            step.traits.addAll(List.of(Trait.SEQUENCES, Trait.HOME_STATE));
        } else if (table.kind() != Table.Kind.VIEW) {
            family(table).forEach(member -> step.reads.add(schema.root(member).name()));
        }
        addReadCode(step, table);
    }

    /** The code that runs when a relation is read. */
    void addReadCode(Step step, Table table) {
        if (table.kind() == Table.Kind.VIEW) {
            table.view().ifPresent(view -> addSql(step, view.definition()));
        } else if (table.rowSecurity().enabled()) {
            table.rowSecurity().policyExpressions().forEach(policy -> addSql(step, policy));
        }
    }

    private void addWrite(Step step, Table table, Event event) {
        step.leadTo(new Fired(table.name(), event));
        if (table.kind() != Table.Kind.VIEW) {
            family(table).forEach(member -> step.writes.add(schema.root(member).name()));
            cascades(table, event, (child, cascaded) -> step.leadTo(new Written(child, cascaded)));
        }
    }

    private void addFired(Step step, Table table, Event event) {
        addReadCode(step, table);
        family(table).forEach(member -> Attachment.of(member, event).forEach(code -> addAttachment(step, code)));
        boolean replaced = table.triggers().stream()
                .anyMatch(trigger -> trigger.timing() == Trigger.Timing.INSTEAD_OF
                        && trigger.events().contains(event));
        if (event == Event.INSERT) {
            // The planner spells out the defaults of a statement's own target, if it uses them.
            Set<Trait> planned = EnumSet.of(Trait.UNPINNED, Trait.SEQUENCES);
            planned.removeAll(step.traits);
            addDefaults(step, table);
            step.traits.removeAll(planned);
        }
        if (table.kind() == Table.Kind.VIEW && !replaced) {
            bases(table).forEach(base -> step.leadTo(new Written(base.name(), event)));
        }
        cascades(table, event, (child, cascaded) -> step.leadTo(new Fired(child, cascaded)));
    }

    private void addDefaults(Step step, Table table) {
        for (Column column : table.columns()) {
            column.defaultExpression().ifPresent(expression -> addSql(step, expression));
            column.sequence().ifPresent(sequence -> step.traits.add(Trait.SEQUENCES));
        }
    }

    /** The relations that a view reads. A table has none. */
    private List<Table> bases(Table table) {
        return table.view().stream()
                .flatMap(view -> CodeScanner.scan(view.definition(), Dialect.SQL).reads.stream())
                .flatMap(base -> relations(base, null).stream())
                .toList();
    }

    /** The code of a relation, its partitions and the tables that a write to it cascades to. */
    List<Attachment> attachments(Table table, Event event) {
        List<Fired> reached = new ArrayList<>(List.of(new Fired(table.name(), event)));
        List<Attachment> found = new ArrayList<>();
        for (int index = 0; index < reached.size(); index++) {
            Event fired = reached.get(index).event();
            Table each = schema.table(reached.get(index).relation()).orElse(table);
            family(each).forEach(member -> found.addAll(Attachment.of(member, fired)));
            cascades(each, fired, (child, cascaded) -> {
                if (!reached.contains(new Fired(child, cascaded))) {
                    reached.add(new Fired(child, cascaded));
                }
            });
        }
        return found;
    }

    void addAttachment(Step step, Attachment attachment) {
        Trigger trigger = attachment.trigger();
        if (trigger != null) {
            addTrigger(step, trigger);
        } else if (attachment.kind() == Attachment.Kind.RULE) {
            step.traits.add(Trait.DYNAMIC_SQL);
        } else {
            addSql(step, attachment.sql());
        }
    }

    void addTrigger(Step step, Trigger trigger) {
        schema.routines(trigger.function()).stream()
                .filter(routine -> routine.arguments().isEmpty())
                .forEach(routine -> step.leadTo(new Called(routine)));
    }

    private void cascades(Table table, Event event, BiConsumer<TableName, Event> write) {
        Set<Table> targets = new LinkedHashSet<>(family(table));
        targets.add(schema.root(table));
        for (Table target : targets) {
            for (Referrer referrer : referrers.get(target.name())) {
                ForeignKey.Action action = switch (event) {
                    case INSERT -> ForeignKey.Action.NO_ACTION;
                    case UPDATE -> referrer.key().onUpdate();
                    case DELETE -> referrer.key().onDelete();
                    case TRUNCATE -> ForeignKey.Action.CASCADE;
                };
                if (action != ForeignKey.Action.NO_ACTION && action != ForeignKey.Action.RESTRICT) {
                    write.accept(referrer.table().name(), action == ForeignKey.Action.CASCADE ? event : Event.UPDATE);
                }
            }
        }
    }

    boolean isRelation(String name) {
        return tablesByName.containsKey(name);
    }

    private List<Table> family(Table table) {
        return Stream.concat(Stream.of(table), schema.descendants(table.name()).stream())
                .toList();
    }

    private void addSql(Step step, String sql) {
        if (!sql.isEmpty()) {
            addCode(step, sql, Dialect.SQL, null);
        }
    }

    /** Without a search path, a name stands for everything of that name in any schema. */
    void addCode(Step step, String code, Dialect dialect, @Nullable List<String> searchPath) {
        Mentions mentions = CodeScanner.scan(code, dialect);
        boolean pathChanges =
                mentions.settings.contains("search_path") || mentions.traits.contains(Trait.UNKNOWN_SETTINGS);
        List<String> path = pathChanges ? null : searchPath;
        step.traits.addAll(mentions.traits);
        step.settings.addAll(mentions.settings);
        step.settingsRead.addAll(mentions.settingsRead);
        for (Mentions.Reference read : mentions.reads) {
            step.add(KnownFunctions.catalog(read.name(), false));
            relations(read, path).forEach(table -> step.leadTo(new Read(table.name())));
        }
        for (Mentions.Write write : mentions.writes) {
            step.add(KnownFunctions.catalog(write.relation().name(), true));
            List<Table> targets = relations(write.relation(), path);
            targets.forEach(table -> step.leadTo(new Written(table.name(), write.event())));
            if (!targets.isEmpty() && (write.event() != Event.INSERT || mentions.names.contains("conflict"))) {
                step.traits.add(Trait.CHANGES_ROWS);
            }
            if (write.event() == Event.INSERT) {
                targets.forEach(table -> step.leadTo(new Defaulted(table.name())));
            }
            if (targets.isEmpty() && !mentions.traits.contains(Trait.DDL)) {
                // Only a table that the caller's session creates can make such code work.
                step.traits.add(Trait.TEMPORARY_OBJECTS);
            }
        }
        StandIns.calledIn(code).forEach(name -> step.add(KnownFunctions.standIn(name, schema.builtIns())));
        if (mentions.traits.contains(Trait.CURRENT_TIME)
                || (mentions.traits.contains(Trait.DYNAMIC_SQL) && StandIns.areMissingFrom(code))) {
            step.traits.addAll(List.of(Trait.CURRENT_TIME, Trait.UNPINNED));
        }
        for (Mentions.Reference call : mentions.calls) {
            if (call.schema() == null || call.schema().equals(Schema.CATALOG)) {
                Effects builtIn = KnownFunctions.builtIn(call.name(), schema.builtIns());
                step.add(builtIn);
                if (builtIn.has(Trait.CURRENT_TIME) || builtIn.has(Trait.OWN_TRANSACTION_ID)) {
                    step.traits.add(Trait.UNPINNED);
                }
            }
            routinesByName.get(call.name()).stream()
                    .filter(routine -> isVisible(routine.name(), call, path))
                    .forEach(routine -> step.leadTo(new Called(routine)));
        }
        step.leadTo(new Value(TypeCode.BUILT_IN));
        mentions.names.stream()
                .filter(name -> !schema.types(name).isEmpty() || tablesByName.containsKey(name))
                .forEach(name -> step.leadTo(new Value(name)));
        for (String attribute : mentions.attributes) {
            routinesByName.get(attribute).stream()
                    .filter(CodeGraph::takesRow)
                    .forEach(routine -> step.leadTo(new Called(routine)));
        }
        mentions.operators.forEach(symbol -> addOperator(step, symbol));
    }

    void addOperator(Step step, String symbol) {
        for (Operator operator : schema.operators(symbol)) {
            if (operator.function().schema().equals(Schema.CATALOG)) {
                step.add(KnownFunctions.builtIn(operator.function().name(), schema.builtIns()));
            }
            schema.routines(operator.function()).forEach(routine -> step.leadTo(new Called(routine)));
        }
    }

    private static boolean takesRow(Routine routine) {
        return !routine.arguments().isEmpty()
                && routine.accepts(1)
                && routine.arguments().get(0).type().matches("(?s).*\\..*|record|\"?any.*");
    }

    // Every schema on the path counts, since the code may drop or create what shadows the others.
    private List<Table> relations(Mentions.Reference reference, @Nullable List<String> path) {
        return tablesByName.get(reference.name()).stream()
                .filter(table -> isVisible(table.name(), reference, path))
                .toList();
    }

    private static boolean isVisible(TableName name, Mentions.Reference reference, @Nullable List<String> path) {
        if (reference.schema() != null) {
            return reference.schema().equals(name.schema());
        }
        return path == null
                || path.contains(name.schema())
                || List.of(Schema.TEMPORARY, Schema.CATALOG).contains(name.schema());
    }
}
