package io.shardwright.router.command;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.execute.Client;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.ownership.StatementRetry;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Value;
import java.util.List;

/** The protocol's own function call, by which drivers use large objects. Those live on the home node. */
public record LargeObjects(Client client, Transaction transaction, SchemaView schema, OwnershipCheck ownership) {
    private static final String IS_LARGE_OBJECT_FUNCTION = """
            SELECT FROM pg_catalog.pg_proc WHERE oid = $1 AND pronamespace = 11 AND proname ~ '^lo(_|read$|write$)'""";

    /** Relays the client's current message. */
    public void call() {
        transaction.requireNotFailed();
        StatementRetry.retrying(() -> {
            schema.refresh();
            ownership.verify(List.of(transaction.home()));
            return true;
        });
        NodeConnection home = transaction.joinForRows(transaction.home(), true);
        Value function = Value.text(Integer.toUnsignedString(client.in.int32()));
        if (home.select(IS_LARGE_OBJECT_FUNCTION, function).isEmpty()) {
            throw ShardwrightException.refusal(
                    "the fast-path interface is supported for large objects only", "Call the function with SELECT.");
        }
        home.relayRequest(client.in);
        while (home.next() != Backend.READY) {
            client.out.relay(home.in());
        }
    }
}
