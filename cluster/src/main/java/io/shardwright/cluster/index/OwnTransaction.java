package io.shardwright.cluster.index;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Claims;
import io.shardwright.core.map.Shard;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/** A transaction of the router's role that writes entries. It checks what the nodes own, so rows may be moving. */
final class OwnTransaction implements IndexFeed.Nodes {
    private final ClusterState state;
    private final Function<String, NodeSession> join;
    private final Map<String, Group> groups = new HashMap<>();

    /** @param join gives a node's session, in the open transaction */
    OwnTransaction(ClusterState state, Collection<GlobalIndex> indexes, Function<String, NodeSession> join) {
        this.state = state;
        this.join = join;
        indexes.forEach(index -> groups.put(index.id(), state.groupOf(index)));
    }

    @Override
    public List<String> names() {
        return state.nodeNames();
    }

    @Override
    public Entry.Batch take(String node) {
        return Entry.Batch.decode(join.apply(node).text("SELECT shardwright.next_entries()"));
    }

    /** The catalog's map will do if the nodes that it names for these entries bear it out. Otherwise all are asked. */
    @Override
    public Group group(String index, List<Entry> entries) {
        Group group = Objects.requireNonNull(groups.get(index));
        if (entries.stream()
                .map(entry -> entry.nodeIn(group))
                .distinct()
                .allMatch(node -> Claims.confirm(group.map(), node, claims(node, group)))) {
            return group;
        }
        List<Shard> all = new ArrayList<>();
        names().forEach(node -> all.addAll(claims(node, group)));
        if (!all.isEmpty() && !OwnershipList.coverAllTokens(all)) {
            throw new ShardwrightException(
                    SqlState.SERIALIZATION_FAILURE,
                    "The nodes of group " + group.name() + " changed while its entries were written.",
                    "Run this command again.");
        }
        Group actual = group.withMap(Claims.overlay(group.map(), all));
        groups.put(index, actual);
        return actual;
    }

    /** What the node owns, and will until the transaction ends. */
    private List<Shard> claims(String node, Group group) {
        NodeSession session = join.apply(node);
        session.execute(OwnershipCheckSql.LOCK_NODE);
        return new OwnershipList(session, group.name()).read();
    }

    @Override
    public void write(String node, List<Entry> entries) {
        write(join.apply(node), entries);
    }

    static void write(NodeSession node, List<Entry> entries) {
        node.execute("SELECT shardwright.write_entries(?)", Entry.encode(entries));
    }
}
