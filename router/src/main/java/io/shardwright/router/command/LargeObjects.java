package io.shardwright.router.command;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.execute.SessionParts;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Value;
import java.util.List;

/** The protocol's own function call, by which drivers use large objects. Those live on the home node. */
public final class LargeObjects {
    private static final String IS_LARGE_OBJECT_FUNCTION = """
            SELECT FROM pg_catalog.pg_proc WHERE oid = $1 AND pronamespace = 11 AND proname ~ '^lo(_|read$|write$)'""";

    private LargeObjects() {}

    /** Relays the client's current message. */
    public static void call(SessionParts parts) {
        Transaction transaction = parts.transaction();
        if (transaction.status() == Transaction.Status.FAILED) {
            throw TransactionCommands.aborted();
        }
        parts.admission().retrying(() -> {
            parts.schema().refresh();
            parts.admission().admit(List.of(transaction.home()));
            return true;
        });
        NodeConnection home = transaction.joinForRows(transaction.home(), true);
        Value function = Value.text(Integer.toUnsignedString(parts.client().in.int32()));
        if (home.select(IS_LARGE_OBJECT_FUNCTION, function).isEmpty()) {
            throw ShardwrightException.refusal(
                    "the fast-path interface is supported for large objects only", "Call the function with SELECT.");
        }
        home.relayRequest(parts.client().in);
        while (home.next() != Backend.READY) {
            parts.client().out.relay(home.in());
        }
    }
}
