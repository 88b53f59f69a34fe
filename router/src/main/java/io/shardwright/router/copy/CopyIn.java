package io.shardwright.router.copy;

import static java.util.Objects.requireNonNull;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Table;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.execute.SessionParts;
import io.shardwright.router.index.KeyChecks;
import io.shardwright.router.session.Session;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.statement.Sql;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.prune.PlanningContext;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** COPY FROM: split by key for a sharded table, and passed to the home node as it is for any other. */
public final class CopyIn {
    private final SessionParts parts;
    private final Sql sql;
    private final Statement.Copy copy;

    public CopyIn(SessionParts parts, Request request, Statement.Copy copy) {
        this.parts = parts;
        this.sql = request.sql();
        this.copy = copy;
    }

    public Outcome run() {
        FromItem.TableRef name = requireNonNull(copy.table());
        // The planner refuses an INSERT, and finds its side effects, for all the reasons that hold for a COPY.
        Route insert = route("INSERT INTO " + sql.text(name.name()) + " DEFAULT VALUES");
        insert.routing().obstacle().ifPresent(refusal -> {
            throw refusal;
        });
        copy.where().items().forEach(condition -> {
            if (route("SELECT " + sql.text(condition)).node() == null) {
                throw ShardwrightException.refusal(
                        "the WHERE of this COPY depends on other nodes", "Filter the rows before or after the COPY.");
            }
        });
        Optional<Table> table = CopyTables.find(parts, name);
        PlanningContext context = parts.schema().context();
        Distribution distribution = table.map(found -> context.layout().distribution(context.schema(), found))
                .orElseGet(Distribution.Unsharded::new);
        if (distribution instanceof Distribution.Sharded) {
            parts.admission().whileMoving(parts.transaction().home());
        }
        parts.sideEffects().admit(insert, parts.transaction().home());
        parts.admission().admit(List.of(parts.transaction().home()));
        NodeConnection home =
                parts.transaction().joinForRows(parts.transaction().home(), true);
        parts.sideEffects().before(insert, home);

        Outcome outcome;
        if (distribution instanceof Distribution.Sharded sharded) {
            if (!copy.client()) {
                throw CopyTables.serverFile();
            }
            SplitCopy split = new SplitCopy(parts, sql, copy, insert, table.orElseThrow(), sharded);
            split.start();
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
                    ? relay(home)
                    : parts.executor().forward(Request.simple(sql, false), home, Answer.DISCARD);
        }
        parts.sideEffects().after(insert);
        return outcome;
    }

    private Route route(String statement) {
        return parts.executor().route(Request.simple(Sql.of(statement), false));
    }

    private Outcome relay(NodeConnection home) {
        home.query(sql.text());
        home.next();
        parts.client().out.relay(home.in());
        receive(data -> home.copyData(data.array(), data.offset(), data.length()));
        home.copyDone();
        return new Outcome.Done(home.finish());
    }

    /** Reads the client's data to its end. */
    private void receive(Consumer<MessageReader> data) {
        parts.client().out.flush();
        MessageReader in = parts.client().in;
        for (char type = in.next(); type != Frontend.COPY_DONE; type = in.next()) {
            switch (type) {
                case Frontend.COPY_DATA -> data.accept(in);
                case Frontend.COPY_FAIL ->
                    throw SqlError.of(SqlState.QUERY_CANCELED, "COPY from stdin failed: " + in.string());
                case Frontend.FLUSH, Frontend.SYNC -> {}
                default ->
                    throw new Session.ClientGone(new ShardwrightException(
                            SqlState.PROTOCOL_VIOLATION, "unexpected message type " + (int) type + " during COPY"));
            }
            parts.connections().checkInterruption();
        }
    }
}
