package io.shardwright.router.copy;

import static java.util.Objects.requireNonNull;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.execute.Client;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Row;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Optional;

/** COPY TO. It is routed as the query that it stands for; if that needs several nodes, the router writes the rows. */
public record CopyOut(Client client, Transaction transaction, SchemaView schema, Executor executor) {
    public Outcome run(Request given, Statement.Copy copy) {
        Request request = Request.simple(given.sql(), given.last());
        Optional<String> query = query(request.sql(), copy);
        if (query.isEmpty()) {
            // The home node says what is wrong, or copies a system table.
            return executor.forward(request, transaction.joinForRows(transaction.home(), false), client.undescribed);
        }
        Route route = executor.route(query.get());
        String node = route.node();
        if (node != null && (copy.client() || node.equals(transaction.home()))) {
            return executor.forward(route, node, request, client.undescribed);
        }
        if (!copy.client()) {
            throw CopyTables.serverFile();
        }
        List<Field> columns = schema.describe(query.get(), new int[0]).columns();
        if (columns == null) {
            throw ShardwrightException.refusal("COPY query must have a RETURNING clause", "Add RETURNING.");
        }
        CopyFormat format =
                CopyFormat.of(copy, columns.stream().map(Field::name).toList());
        CopyWriter writer = new CopyWriter(format);
        Route inFormat =
                executor.route(executor.inner(request, query.get(), format.isBinary() ? Formats.BINARY : Formats.TEXT));
        Outcome outcome = executor.run(inFormat, new Answer() {
            @Override
            public boolean wantsColumns() {
                return true;
            }

            @Override
            public void columns(List<Field> described) {
                client.startCopy(Backend.COPY_OUT, format.isBinary(), described.size());
                send(writer.header());
            }

            @Override
            public void row(Row row) {
                send(writer.row(row.array(), row.offset(), row.length()));
            }
        });
        send(writer.trailer());
        client.out.message(Backend.COPY_DONE);
        return new Outcome.Done("COPY " + ((Outcome.Done) outcome).count());
    }

    private Optional<String> query(ClientStatement sql, Statement.Copy copy) {
        if (copy.query() != null) {
            return Optional.of(sql.text(copy.query()));
        }
        return CopyTables.find(schema, requireNonNull(copy.table()))
                .filter(table -> table.kind() == Table.Kind.TABLE)
                .map(table -> "SELECT " + Quoting.identifiers(CopyTables.columns(copy, table)) + " FROM ONLY "
                        + sql.text(requireNonNull(copy.table()).name()));
    }

    private void send(byte[] data) {
        if (data.length > 0) {
            client.out.message(Backend.COPY_DATA, data, 0, data.length);
        }
    }
}
