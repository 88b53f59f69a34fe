package io.shardwright.cluster.metadata;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.catalog.StateFormat;
import io.shardwright.cluster.node.NodeSession;
import java.util.Optional;

/** The catalog's state as the home node keeps it, from which a lost catalog is rebuilt. */
public final class CatalogCopy {
    private static final String ABSENT = "SELECT to_regclass('shardwright.catalog_copy') IS NULL";

    private CatalogCopy() {}

    /** Keeps a state that the catalog has accepted, unless the copy is as new. */
    public static void keep(NodeSession home, ClusterState state) {
        create(home);
        if (!home.test("SELECT EXISTS (SELECT FROM shardwright.catalog_copy WHERE revision >= ?)", state.revision())) {
            home.execute("""
                    INSERT INTO shardwright.catalog_copy AS c VALUES (true, ?, ?) ON CONFLICT (only_row)
                    DO UPDATE SET revision = excluded.revision, state = excluded.state
                    WHERE c.revision < excluded.revision""", state.revision(), StateFormat.write(state));
        }
    }

    /** Keeps a state that is ahead of the catalog's in nothing but the home node. */
    public static void overwrite(NodeSession node, ClusterState state) {
        create(node);
        node.execute("DELETE FROM shardwright.catalog_copy");
        keep(node, state);
    }

    private static void create(NodeSession home) {
        if (home.test(ABSENT)) {
            home.execute(Scripts.CATALOG_COPY);
        }
    }

    /** Empty on any database but a home node. A former one's copy names its successor as the home node. */
    public static Optional<ClusterState> find(NodeSession home) {
        return home.test(ABSENT)
                ? Optional.empty()
                : home.find(
                        "SELECT state, revision FROM shardwright.catalog_copy",
                        row -> StateFormat.read(row.getBytes(1), row.getLong(2)));
    }
}
