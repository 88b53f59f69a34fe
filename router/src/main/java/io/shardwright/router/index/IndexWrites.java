package io.shardwright.router.index;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.index.IdCheck;
import io.shardwright.cluster.index.IndexFeed;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Changes global indexes within a client's transaction. */
public record IndexWrites(
        Transaction transaction, Connections connections, SchemaView schema, OwnershipCheck ownership, KeyChecks keys) {
    /** Carries the entries of the statement that has just ended. */
    public void drain() {
        Set<String> sources = connections.notices().takeNodesWithEntries();
        if (sources.isEmpty()) {
            return;
        }
        Layout layout = schema.context().layout();
        Consumer<String> verifier = ownership.lateVerifier();
        IndexFeed.drain(
                sources,
                new IndexFeed.Calls() {
                    @Override
                    public List<String> names() {
                        return layout.nodes();
                    }

                    @Override
                    public Group group(String index) {
                        return find(layout, index).orElseGet(() -> justMade(index));
                    }

                    @Override
                    public String call(String node, String payload, AccessSet entries) {
                        if (!entries.isEmpty()) {
                            verifier.accept(node);
                        }
                        transaction.joinForEntries(node, entries);
                        String result = keys.callSigned(node, IndexFeed.FUNCTION, payload);
                        if (!entries.isEmpty() && !schema.catalog(node).defers) {
                            transaction.readyToPrepare(node);
                        }
                        return result;
                    }
                },
                new IdCheck(keys));
    }

    /** Runs statements on every node as the router's role. */
    public void define(String sql) {
        String payload = IndexFeed.define(sql);
        schema.context().layout().nodes().forEach(node -> {
            transaction.joinForSchema(node, true);
            keys.callSigned(node, IndexFeed.FUNCTION, payload);
        });
    }

    /** Calls a function that takes a payload and the router's signature of it. */
    public String call(String node, String function, String payload) {
        return keys.callSigned(node, function, payload);
    }

    /** An index whose DDL committed while the statement waited. Nothing can move while its transaction is open. */
    private Group justMade(String index) {
        schema.recheck();
        return find(schema.context().layout(), index)
                .orElseThrow(() -> Transaction.serializationFailure("a global index changed while the statement ran"));
    }

    private static Optional<Group> find(Layout layout, String id) {
        return layout.indexes().stream()
                .filter(index -> index.id().equals(id))
                .findFirst()
                .map(index -> layout.group(index.groupName()));
    }
}
