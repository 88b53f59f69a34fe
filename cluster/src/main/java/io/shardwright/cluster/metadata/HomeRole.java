package io.shardwright.cluster.metadata;

import io.shardwright.cluster.node.NodeSession;
import java.util.List;
import java.util.Optional;

/**
 * What a node says of the home role. A former home node names its successor, and that is the truth: the catalog learns
 * of it only afterwards.
 *
 * @param inDoubt whether a handover from this node is prepared and not finished
 */
public record HomeRole(Optional<String> successor, boolean inDoubt) {
    /** For any role on the home node: whether the users' types had the same OIDs on the former home node {@code $1}. */
    public static final String SAME_TYPES =
            "SELECT $1::pg_catalog.text OPERATOR(pg_catalog.=) ANY (same_types_as) FROM shardwright.home";

    /** A table's own row type is left out: clients do not keep those. */
    private static final String USER_TYPES = """
            SELECT concat_ws(' ', t.oid, t.typarray, t.oid::regtype) FROM pg_type t
            WHERE t.oid >= 16384 AND t.typcategory <> 'A' AND NOT pg_is_other_temp_schema(t.typnamespace)
                AND NOT EXISTS (SELECT FROM pg_class WHERE oid = t.typrelid AND relkind <> 'c')
            ORDER BY t.oid""";

    public static HomeRole of(NodeSession node) {
        // A statement's snapshot is older than its view of the prepared transactions, so those are asked about first.
        boolean inDoubt = node.test(
                "SELECT EXISTS (SELECT FROM shardwright.home h, pg_prepared_xacts p WHERE h.xmax = p.transaction)");
        return new HomeRole(Optional.ofNullable(node.text("SELECT successor FROM shardwright.home")), inDoubt);
    }

    /** Whether clients that have seen one node's types can go on with the other's. */
    public static boolean haveSameTypes(NodeSession one, NodeSession other) {
        return one.texts(USER_TYPES).equals(other.texts(USER_TYPES));
    }

    /** Records a handover in both nodes' open transactions. */
    public static void pass(NodeSession from, NodeSession to) {
        List<String> alike = haveSameTypes(from, to)
                ? from.texts("SELECT unnest(same_types_as || ?::text) FROM shardwright.home", from.name())
                : List.of();
        Object names = alike.toArray(String[]::new);
        to.execute("UPDATE shardwright.home SET same_types_as = ?", names);
        from.execute("UPDATE shardwright.home SET successor = ?", to.name());
    }
}
