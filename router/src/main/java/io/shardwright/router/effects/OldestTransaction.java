package io.shardwright.router.effects;

import io.shardwright.core.text.Quoting;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Splice;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Writes out {@code pg_snapshot_xmin(pg_current_snapshot())}, by which readers of an outbox tell that no earlier event can
 * still appear. The home node is asked before any node is read, so every transaction below that id is seen whole.
 */
public record OldestTransaction(Transaction transaction) {
    /** Empty if the request does not ask for it. */
    public Optional<Request> writeOut(Request request) {
        List<Expression> snapshots = request.sql().statement().findAll(Expression.Call.class).stream()
                .filter(node -> calls(node, "pg_snapshot_xmin") || calls(node, "txid_snapshot_xmin"))
                .flatMap(xmin -> xmin.arguments().items().stream())
                .filter(node -> calls(node, "pg_current_snapshot") || calls(node, "txid_current_snapshot"))
                .sorted(Comparator.comparing(call -> call.span().start()))
                .toList();
        if (snapshots.isEmpty()) {
            return Optional.empty();
        }
        String snapshot = transaction.askHome(home -> home.selectValue("SELECT pg_catalog.pg_current_snapshot()"));
        Splice text = new Splice(request.sql().text());
        snapshots.forEach(call -> text.replace(call.span(), Quoting.literal(snapshot)));
        return Optional.of(request.forOneRun(ClientStatement.of(text.toString()), request.values()));
    }

    private static boolean calls(Node node, String function) {
        return node instanceof Expression.Call call && call.name().isBuiltIn(function);
    }
}
