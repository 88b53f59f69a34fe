package io.shardwright.advisor.simulation;

import io.shardwright.advisor.advice.PlacementComparison.Entry;
import io.shardwright.advisor.simulation.Role.Group;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Modulo;
import io.shardwright.core.placement.Placement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Places a group's rows by every placement that its key allows, and then adds a node. */
public final class PlacementTrial {
    private static final int ROWS_PER_NODE = 10_000;

    private PlacementTrial() {}

    /** Empty if the group has no rows. */
    public static List<Entry> run(Samples samples, Group group, int nodes) {
        KeyedRows rows = samples.rows(group.lead(), group.key());
        if (rows.size() == 0) {
            return List.of();
        }
        List<Entry> entries = new ArrayList<>();
        for (Placement.Kind kind : Placement.Kind.values()) {
            // The placements that cut up a hash are tried on the hash of the first field, whatever the key says.
            KeyedRows placed = kind.needsHashedStart() ? hashed(samples, group) : rows;
            ShardMap before =
                    placed.map(new Group(group.lead(), group.key(), kind), Routes.names(nodes), placed.size());
            ShardMap after = Placement.of(kind).redraw(before, Routes.names(nodes + 1));
            entries.add(
                    measure(kind.label(), kind == group.placement(), placed, nodes, before::nodeFor, after::nodeFor));
        }
        entries.add(measure("hash % N", false, hashed(samples, group), nodes, modulo(nodes), modulo(nodes + 1)));
        return entries;
    }

    private static KeyedRows hashed(Samples samples, Group group) {
        ShardKey key = group.key();
        return samples.rows(
                group.lead(),
                key.startsHashed()
                        ? key
                        : ShardKey.of(ShardKey.hashed(key.names().get(0))));
    }

    private static Function<Token, Integer> modulo(int nodes) {
        return token -> Modulo.nodeIndex(((KeyValue.Int) token.get(0)).value(), nodes);
    }

    private static <N> Entry measure(
            String name,
            boolean chosen,
            KeyedRows rows,
            int nodes,
            Function<Token, N> before,
            Function<Token, N> after) {
        Map<N, Integer> held = new HashMap<>();
        int moved = 0;
        int count = Math.min(rows.size(), ROWS_PER_NODE * nodes);
        for (long step = 0; step < count; step++) {
            Token token = rows.token(rows.rowAt((int) (step * rows.size() / count)));
            N owner = before.apply(token);
            held.merge(owner, 1, Integer::sum);
            moved += owner.equals(after.apply(token)) ? 0 : 1;
        }

        return new Entry(name, (double) Collections.max(held.values()) / count * nodes, (double) moved / count, chosen);
    }
}
