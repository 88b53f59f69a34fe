package io.shardwright.router.schema;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.Shard;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.backend.OwnershipState;
import io.shardwright.router.wire.Row;
import java.util.List;

/** A node's ownership list at one moment. */
record NodeClaims(OwnershipState state, ListMultimap<String, Shard> byGroup) {
    static NodeClaims read(NodeConnection node) {
        node.query(OwnershipCheckSql.OWNERSHIP_LIST);
        node.awaitPromptly();
        List<Row> rows = node.rows();
        ListMultimap<String, Shard> byGroup = ArrayListMultimap.create();
        for (Row row : rows) {
            if (row.value(2) != null) {
                byGroup.put(
                        row.string(2),
                        new Shard(
                                Integer.parseInt(row.string(3)),
                                Token.decode(row.string(4)),
                                Token.decode(row.string(5)),
                                node.node()));
            }
        }
        return new NodeClaims(OwnershipState.of(rows.get(0)), byGroup);
    }
}
