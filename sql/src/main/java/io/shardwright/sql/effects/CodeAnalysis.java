package io.shardwright.sql.effects;

import com.google.common.base.Ascii;
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.StandIns;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.effects.CodeScanner.Dialect;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Tells what the code inside a database may do. Such code sees only its own node's rows, so routing must know which
 * tables it can reach. Bodies are read by their tokens; anything that could be an effect counts as one. Thread-safe.
 */
public final class CodeAnalysis {
    // An analysis holds its schema, so weak keys alone would free nothing; they are there to compare by identity.
    private static final LoadingCache<Schema, CodeAnalysis> RECENT = CacheBuilder.newBuilder()
            .weakKeys()
            .softValues()
            .maximumSize(32)
            .build(CacheLoader.from(CodeAnalysis::new));

    private static final Set<String> OPEN_SESSIONS = Set.of("dblink", "pg_background");

    private final Schema schema;
    private final CodeGraph graph;
    private final Map<Object, Effects> answers = new ConcurrentHashMap<>();

    private CodeAnalysis(Schema schema) {
        this.schema = schema;
        this.graph = new CodeGraph(schema);
    }

    public static CodeAnalysis of(Schema schema) {
        return RECENT.getUnchecked(schema);
    }

    public Effects routine(Routine routine) {
        return unit(new CodeGraph.Called(routine));
    }

    /** Any of the users' operators with this symbol. */
    public Effects operator(String symbol) {
        return schema.operators(symbol).isEmpty()
                ? Effects.NONE
                : answers.computeIfAbsent(symbol, unused -> closure(step -> graph.addOperator(step, symbol)));
    }

    /** The function of this name in pg_catalog, whatever its arguments. */
    public Effects builtIn(String name) {
        return KnownFunctions.builtIn(name, schema.builtIns());
    }

    /** What reading or writing a system catalog of this name does. */
    public Effects catalog(String name, boolean written) {
        return KnownFunctions.catalog(name, written);
    }

    /** Every setting that the schema's routines, views and tables read by a constant name. */
    public Set<String> settingsRead() {
        return answers.computeIfAbsent(schema, unused -> closure(graph::addEverything))
                .namedReads();
    }

    /** Whether unreadable code could use tables through a session of its own, where nothing would show it. */
    public boolean mayOpenSessions() {
        return schema.routines().stream().anyMatch(routine -> OPEN_SESSIONS.contains(routine.extension()));
    }

    /** One of the {@link StandIns}. */
    public Effects standIn(String name) {
        return KnownFunctions.standIn(name, schema.builtIns());
    }

    public Effects trigger(Trigger trigger) {
        return answers.computeIfAbsent(trigger, unused -> closure(step -> graph.addTrigger(step, trigger)));
    }

    /** The pieces of {@link #writing}, but for defaults and a view's query. */
    public List<Attachment> attachments(Table table, Trigger.Event event) {
        return graph.attachments(table, event);
    }

    public Effects attachment(Attachment attachment) {
        Trigger trigger = attachment.trigger();
        return trigger != null
                ? trigger(trigger)
                : answers.computeIfAbsent(
                        List.of(attachment.kind(), attachment.sql()),
                        unused -> closure(step -> graph.addAttachment(step, attachment)));
    }

    /** What may run for a value of a type or of a relation's row type, whose name is given without its schema. */
    public Effects type(String name) {
        return schema.types(name).isEmpty() && !graph.isRelation(name) ? Effects.NONE : unit(new CodeGraph.Value(name));
    }

    /** The same for a column's type. */
    public Effects type(Column column) {
        return type(CodeGraph.typeName(column.type()));
    }

    /** What reading a relation runs: a view's query, or a table's policies. The table itself is left out. */
    public Effects reading(Table table) {
        return answers.computeIfAbsent(table.name(), unused -> closure(step -> graph.addReadCode(step, table)));
    }

    /**
     * What writing a relation runs: the triggers, rules, checks and policies of it, of its partitions and of the tables
     * that its foreign keys cascade to, and for INSERT all its defaults. Those tables themselves are left out, unless
     * that code touches them; the tables below a view are not.
     */
    public Effects writing(Table table, Trigger.Event event) {
        return unit(new CodeGraph.Fired(table.name(), event));
    }

    /** As {@link #writing}, with the table itself and those that its foreign keys cascade to among the writes. */
    public Effects written(Table table, Trigger.Event event) {
        return unit(new CodeGraph.Written(table.name(), event));
    }

    public Effects block(Statement.Do block, List<String> searchPath) {
        return Ascii.equalsIgnoreCase(block.language(), "plpgsql")
                ? closure(step -> graph.addCode(step, block.body(), Dialect.PLPGSQL, searchPath))
                : Effects.of(Trait.FOREIGN_LANGUAGE);
    }

    /** A statement or an expression. If it cannot be parsed, every name in it counts as a relation that is read. */
    public Effects text(String sql, List<String> searchPath) {
        boolean unknown = Parser.parse(sql) instanceof Statement.Unparsed
                && (Parser.parse("SELECT (" + sql + "\n)") instanceof Statement.Unparsed);
        return closure(step -> graph.addCode(step, sql, unknown ? Dialect.UNKNOWN : Dialect.SQL, searchPath));
    }

    /** The expressions and types in some clauses of a definition, with their domains' defaults. */
    public Effects clauses(String sql, List<String> searchPath) {
        return closure(step -> {
            graph.addCode(step, "SELECT " + sql, Dialect.SQL, searchPath);
            CodeScanner.scan(sql, Dialect.SQL).names.stream()
                    .flatMap(name -> schema.types(name).stream())
                    .flatMap(type -> type.defaults().stream())
                    .forEach(preset -> graph.addCode(step, preset, Dialect.SQL, null));
        });
    }

    /** Whether a trigger may give a column another value than the statement did. */
    public boolean mayAssign(Trigger trigger, String column) {
        boolean writesRow = trigger.events().contains(Trigger.Event.INSERT)
                || trigger.events().contains(Trigger.Event.UPDATE);
        if (trigger.timing() != Trigger.Timing.BEFORE || !trigger.forEachRow() || !writesRow) {
            return false;
        }
        for (Routine routine : schema.routines(trigger.function())) {
            if (routine.arguments().isEmpty() && routine.language().equals("plpgsql")) {
                return RowAssignments.mayAssign(routine.body(), column);
            } else if (routine.arguments().isEmpty()
                    && !(routine.fromExtension() && routine.language().equals("c"))) {
                return true;
            }
        }
        // The trigger functions that come with PostgreSQL are told which columns to set.
        return trigger.arguments().contains(column);
    }

    private Effects unit(CodeGraph.Unit unit) {
        return answers.computeIfAbsent(unit, unused -> closure(step -> step.leadTo(unit)));
    }

    private Effects closure(Consumer<CodeGraph.Step> start) {
        CodeGraph.Step first = new CodeGraph.Step();
        start.accept(first);
        return graph.closure(first);
    }
}
