package io.shardwright.router.command;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.effects.SettingEffects;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.schema.NodeCatalog;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.schema.StatementWatch;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Description;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.StatementBudget;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A client's prepared statements, from Parse and from PREPARE alike. They live in the router, and are prepared on a node
 * connection when they first run there.
 */
public final class PreparedStatements {
    /**
     * @param sql null for an empty statement
     * @param context under which the description holds; null if it depends on no table
     */
    public record Prepared(
            @Nullable ClientStatement sql,
            Description description,
            @Nullable PlanningContext context,
            boolean reusable) {
        private static final int BYTES_PER_COLUMN = 64;

        long weight() {
            List<Field> columns = description.columns();
            return (sql == null ? 0 : sql.weight())
                    + (long) Integer.BYTES * description.parameterTypes().length
                    + (columns == null ? 0L : (long) BYTES_PER_COLUMN * columns.size());
        }
    }

    private final StatementBudget.Account memory;
    private final Transaction transaction;
    private final SchemaView schema;
    private final StatementWatch watch;
    private final SettingEffects settingEffects;
    private final Executor executor;
    private final Cursors cursors;
    private final Consumer<ClientStatement> beforeDescribing;
    private final NamedObjects<Prepared> statements;

    /** @param beforeDescribing is given each query or write, and may wait */
    public PreparedStatements(
            StatementBudget.Account memory,
            Transaction transaction,
            SchemaView schema,
            StatementWatch watch,
            SettingEffects settingEffects,
            Executor executor,
            Cursors cursors,
            Consumer<ClientStatement> beforeDescribing) {
        this.memory = memory;
        this.transaction = transaction;
        this.schema = schema;
        this.watch = watch;
        this.settingEffects = settingEffects;
        this.executor = executor;
        this.cursors = cursors;
        this.beforeDescribing = beforeDescribing;
        this.statements = new NamedObjects<>(memory, Prepared::weight);
    }

    public void add(String name, @Nullable ClientStatement sql, int[] types) {
        if (name.isEmpty()) {
            statements.remove(name);
        } else if (statements.has(name)) {
            throw new ShardwrightException(
                    SqlState.DUPLICATE_PREPARED_STATEMENT, "prepared statement \"" + name + "\" already exists");
        }
        statements.put(
                name,
                sql == null
                        ? new Prepared(null, new Description(types, null), null, false)
                        : describe(sql, types, !name.isEmpty() && !sql.namesMoment()));
    }

    private Prepared describe(ClientStatement sql, int[] types, boolean reusable) {
        memory.analyze(sql.shape());
        TransactionCommands.checkUsable(transaction, sql);
        Statement statement = sql.beginsAsQuery() ? null : sql.statement();
        if (statement == null) {
            beforeDescribing.accept(sql);
        }
        if (statement instanceof SessionCommand.Execute execute) {
            Description description =
                    new Description(types, current(execute.name()).description.columns());
            return new Prepared(sql, description, null, false);
        }
        if (statement instanceof SessionCommand.Fetch fetch) {
            return new Prepared(sql, cursors.describe(sql, fetch), null, false);
        }
        if (statement instanceof SessionCommand.Show) {
            settingEffects.prepare(Request.simple(sql, false));
            return new Prepared(sql, schema.describeOn(transaction.joinForSettings(), sql.text()), null, false);
        }
        if (statement instanceof Statement.Explain explain && Explain.isOwn(explain)) {
            PlanningContext context = schema.refresh();
            int[] inferred = explain.statement() instanceof SessionCommand.Execute
                    ? types
                    : schema.describe(sql.text(explain.statement()), types).parameterTypes();
            return new Prepared(sql, new Description(inferred, Explain.COLUMNS), context, false);
        }
        if (statement == null
                || statement instanceof Statement.Explain
                || statement instanceof Statement.CallProcedure
                || statement instanceof Statement.CreateTableAs
                || statement instanceof Statement.Unparsed
                || statement instanceof SessionCommand.Declare) {
            PlanningContext context = schema.refresh();
            return new Prepared(sql, schema.describe(sql.text(), types), context, reusable && statement == null);
        }
        return new Prepared(sql, new Description(types, null), null, false);
    }

    /** The statement, described again if its meaning may have changed. */
    public Prepared current(String name) {
        Prepared known = statements.get(name);
        if (known == null) {
            throw missing(name);
        }
        ClientStatement sql = known.sql;
        if (sql == null) {
            return known;
        }
        memory.analyze(sql.shape());
        TransactionCommands.checkUsable(transaction, sql);
        if (known.context == null
                ? !(sql.statement() instanceof SessionCommand.Fetch)
                : schema.isCurrent(known.context)) {
            return known;
        }
        Prepared fresh = describe(sql, known.description.parameterTypes(), known.reusable);
        if (known.context != null && !shape(known).equals(shape(fresh))) {
            // Drivers know this error by its routine, and prepare the statement again.
            throw SqlError.of(SqlState.FEATURE_NOT_SUPPORTED, "cached plan must not change result type")
                    .with(SqlError.ROUTINE, "RevalidateCachedQuery");
        }
        statements.put(name, fresh);
        return fresh;
    }

    private static List<List<Object>> shape(Prepared statement) {
        List<Field> columns = statement.description.columns();
        return (columns == null ? List.<Field>of() : columns)
                .stream()
                        .map(column -> List.<Object>of(column.name(), column.type(), column.modifier()))
                        .toList();
    }

    public void close(String name) {
        statements.remove(name);
    }

    void prepare(ClientStatement sql, SessionCommand.Prepare prepare) {
        schema.refresh();
        String casts = IntStream.range(0, prepare.types().size())
                .mapToObj(i ->
                        "CAST($" + (i + 1) + " AS " + sql.text(prepare.types().get(i)) + ")")
                .collect(joining(", "));
        try {
            int[] types = schema.describe("SELECT " + casts, new int[0]).parameterTypes();
            add(prepare.name(), ClientStatement.of(sql.text(prepare.body())), types);
        } catch (SqlError e) {
            throw e.withoutPosition();
        }
    }

    /** The prepared statement that an EXECUTE names, with its arguments evaluated. */
    public Request bind(Request request, SessionCommand.Execute execute) {
        Prepared statement = current(execute.name());
        int[] types = statement.description.parameterTypes();
        if (statement.sql == null
                || (types.length > 0 && types.length != execute.arguments().size())) {
            throw new ShardwrightException(
                    SqlState.SYNTAX_ERROR,
                    "wrong number of parameters for prepared statement \"" + execute.name() + "\"");
        }
        List<Value> values = new ArrayList<>();
        if (types.length > 0) {
            NodeCatalog home = schema.catalog(transaction.home());
            boolean binary =
                    IntStream.of(types).allMatch(type -> home.baseType(type).binary());
            String query = IntStream.range(0, types.length)
                    .mapToObj(i ->
                            "CAST(" + request.sql().text(execute.arguments().get(i)) + " AS "
                                    + home.type(types[i]).name() + ")")
                    .collect(joining(", ", "SELECT ", ""));
            executor.select(
                    request,
                    query,
                    binary ? Formats.BINARY : Formats.TEXT,
                    row -> row.values().forEach(value -> values.add(Value.of(binary, value))));
        }
        // From here on, a schema change concerns the EXECUTE if it concerns this statement.
        watch.begin(statement.sql);
        return new Request(
                statement.sql,
                new Request.Binding(statement.description, values, request.formats(), statement.reusable),
                request.maxRows(),
                request.last());
    }

    /** @param name null for all */
    void deallocate(@Nullable String name) {
        if (name == null) {
            statements.removeIf(other -> !other.isEmpty());
        } else if (statements.remove(name) == null) {
            throw missing(name);
        }
    }

    private static ShardwrightException missing(String name) {
        return new ShardwrightException(
                SqlState.INVALID_SQL_STATEMENT_NAME,
                name.isEmpty()
                        ? "unnamed prepared statement does not exist"
                        : "prepared statement \"" + name + "\" does not exist");
    }
}
