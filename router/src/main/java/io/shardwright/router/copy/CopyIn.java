package io.shardwright.router.copy;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Table;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.effects.SideEffects;
import io.shardwright.router.execute.Client;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.index.KeyChecks;
import io.shardwright.router.locate.RowFinder;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Cancellation;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.ClientGone;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.route.IdKeys;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Statement;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/** COPY FROM: split by key for a sharded table, and passed to the home node as it is for any other. */
public record CopyIn(
        Client client,
        Transaction transaction,
        Cancellation cancellation,
        Settings settings,
        SchemaView schema,
        OwnershipCheck ownership,
        SideEffects sideEffects,
        Executor executor,
        RowFinder finder) {
    public Outcome run(ClientStatement sql, Statement.Copy copy) {
        FromItem.TableRef name = requireNonNull(copy.table());
        // The planner refuses an INSERT, and finds its side effects, for all the reasons that hold for a COPY.
        Route insert = executor.route("INSERT INTO " + sql.text(name.name()) + " DEFAULT VALUES");
        insert.routing().obstacle().ifPresent(refusal -> {
            throw refusal;
        });
        copy.where().items().forEach(condition -> {
            if (executor.route("SELECT " + sql.text(condition)).node() == null) {
                throw ShardwrightException.refusal(
                        "the WHERE of this COPY depends on other nodes", "Filter the rows before or after the COPY.");
            }
        });
        Optional<Table> table = CopyTables.find(schema, name);
        PlanningContext context = schema.context();
        Distribution distribution = table.map(found -> context.layout().distribution(context.schema(), found))
                .orElseGet(Distribution.Unsharded::new);
        if (distribution instanceof Distribution.Sharded) {
            ownership.verifyAllIfMoving(transaction.home());
        }
        sideEffects.verifyOwnership(insert, transaction.home());
        ownership.verify(List.of(transaction.home()));
        NodeConnection home = transaction.joinForRows(transaction.home(), true);
        sideEffects.before(insert, home);
        Outcome outcome;
        if (distribution instanceof Distribution.Sharded sharded) {
            if (!copy.client()) {
                throw CopyTables.serverFile();
            }
            SplitCopy split = split(Request.simple(sql, false), copy, insert, table.orElseThrow(), sharded);
            split.start(client);
            receive(split::feed);
            outcome = new Outcome.Done("COPY " + split.finish());
        } else if (table.filter(found -> found.view().isPresent()).isPresent()
                && !home.node().equals(insert.node())) {
            throw ShardwrightException.refusal(
                    "COPY into " + name.name() + " would have to write on several nodes",
                    "Copy into the table itself, or use INSERT.");
        } else {
            // A view may lead to a sharded table.
            KeyChecks.expect(table.flatMap(Table::view).isPresent(), home);
            outcome = copy.client()
                    ? relay(sql, home)
                    : executor.forward(Request.simple(sql, false), home, Answer.DISCARD);
        }
        sideEffects.after(insert);
        return outcome;
    }

    /** @param insert stands for the COPY */
    private SplitCopy split(
            Request request, Statement.Copy copy, Route insert, Table table, Distribution.Sharded sharded) {
        boolean givesIds = new IdKeys(schema.context()).givenBy(table, CopyTables.columns(copy, table));
        Consumer<String> verifier = ownership.lateVerifier();
        Set<String> started = new HashSet<>();
        Function<String, NodeConnection> connections = node -> {
            if (!started.add(node)
                    && node.equals(transaction.home())
                    && insert.routing().statementTriggers().wouldShowRepeats()) {
                throw ShardwrightException.refusal(
                        "this COPY must be sent in parts, and a statement-level trigger would fire for each",
                        "Copy fewer rows at a time, or use INSERT.");
            }
            verifier.accept(node);
            NodeConnection connection = transaction.joinForRows(node, true);
            sideEffects.before(insert, connection);
            sideEffects.pin(insert.routing().code(), connection, request);
            KeyChecks.expect(givesIds, connection);
            return connection;
        };
        Optional<IdColumns> parent = sharded.parent().map(link -> IdColumns.parentIn(link, schema.context()));
        Function<List<List<KeyValue>>, List<String>> owners =
                keys -> parent.map(id -> finder.nodesOfChildren(id, keys, verifier))
                        .orElseGet(() -> Lists.transform(keys, sharded::nodeFor));
        return new SplitCopy(
                transaction,
                executor,
                schema.context(),
                settings.zone(),
                request,
                copy,
                table,
                sharded,
                owners,
                connections);
    }

    private Outcome relay(ClientStatement sql, NodeConnection home) {
        home.query(sql.text());
        home.next();
        client.out.relay(home.in());
        receive(data -> home.copyData(data.array(), data.offset(), data.length()));
        home.copyDone();
        return new Outcome.Done(home.finish());
    }

    /** Reads the client's data to its end. */
    private void receive(Consumer<MessageReader> data) {
        client.out.flush();
        MessageReader in = client.in;
        for (char type = in.next(); type != Frontend.COPY_DONE; type = in.next()) {
            switch (type) {
                case Frontend.COPY_DATA -> data.accept(in);
                case Frontend.COPY_FAIL ->
                    throw SqlError.of(SqlState.QUERY_CANCELED, "COPY from stdin failed: " + in.string());
                case Frontend.FLUSH, Frontend.SYNC -> {}
                default ->
                    throw new ClientGone(new ShardwrightException(
                            SqlState.PROTOCOL_VIOLATION, "unexpected message type " + (int) type + " during COPY"));
            }
            cancellation.checkInterruption();
        }
    }
}
