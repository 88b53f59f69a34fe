package io.shardwright.cluster.local;

import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.node.TextStatements;
import io.shardwright.cluster.setup.Join;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Adds a node to a running local cluster: copies the home node, empties the copy, has "up" start it, and joins it. */
public final class LocalNodeAdder {
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final Duration POLL = Duration.ofMillis(50);

    /** Each row is a statement to run. The rows of extensions' tables belong to the schema. */
    private static final String EMPTYING = """
            SELECT format('ROLLBACK PREPARED %L', gid), 1 FROM pg_prepared_xacts WHERE database = current_database()
            UNION ALL SELECT 'TRUNCATE ' || string_agg(oid::regclass::text, ', '), 2 FROM pg_class c
                WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND oid >= 16384 AND relnamespace <> 'shardwright'::regnamespace
                    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
                HAVING count(*) > 0
            -- The users' code must call no stand-in any more, or it would be dropped along with them.
            UNION ALL SELECT 'SELECT shardwright.set_only_node(true); DROP SCHEMA shardwright CASCADE', 3
            UNION ALL SELECT format('REFRESH MATERIALIZED VIEW %s WITH NO DATA', oid::regclass), 4 FROM pg_class WHERE relkind = 'm'
            UNION ALL SELECT 'SELECT count(lo_unlink(oid)) FROM pg_largeobject_metadata', 5
            ORDER BY 2""";

    private LocalNodeAdder() {}

    public static Node add(LocalFolder folder, Cluster cluster, Progress progress) throws IOException {
        LocalRoles roles = folder.running().roles();
        try (Maintenance maintenance = Maintenance.begin(cluster)) {
            Node home = maintenance.home().node();
            int number = maintenance.state().nextNodeNumber();
            Path data = folder.data(number);
            PostgresBinaries binaries = folder.binaries();
            DataDirectories directories = new DataDirectories(binaries);
            // What is here was left by an attempt that did not end, and never joined.
            PostgresServer.stopOrphan(binaries, data);
            FileTrees.delete(data);

            progress.step("Copying " + home.name() + " for its schema and roles");
            try (Connection source = roles.administrator(home.address().port()).connect()) {
                Path draft =
                        directories.draftFromBackup(new NodeDirectories(folder, home.number()).primary(), source, data);
                try (PostgresServer copy = PostgresServer.start(binaries, draft, folder.log(number), 0);
                        Connection connection = roles.administrator(copy.port()).connect()) {
                    empty(connection);
                }
                directories.finish(draft, data);
            } catch (SQLException e) {
                throw new ShardwrightException(
                        SqlState.IO_ERROR, "Copying " + home.name() + " failed: " + e.getMessage(), null, e);
            }
            Files.writeString(folder.startRequest(), "");
            Node joined = Join.run(maintenance, roles.router(awaitPort(data)).address(), progress);
            if (folder.running().replicas() > 0) {
                progress.step("Waiting for the standbys of " + joined.name());
                awaitStandbys(cluster, joined.name());
            }
            return joined;
        }
    }

    private static void awaitStandbys(Cluster cluster, String node) {
        Poll poll = Poll.every(POLL);
        if (!poll.until(
                PATIENCE, () -> cluster.refresh().node(node).replication().synchronous())) {
            throw new ShardwrightException(
                    SqlState.IO_ERROR,
                    node + " has joined, but has no standby yet.",
                    "See what the running \"shardwright up\" printed.");
        }
    }

    private static void empty(Connection connection) throws SQLException {
        TextStatements.execute(connection, "SET search_path = pg_catalog; SET session_replication_role = replica");
        for (List<String> command : TextStatements.rows(connection, EMPTYING)) {
            TextStatements.execute(connection, command.get(0));
        }
    }

    private static int awaitPort(Path data) throws IOException {
        for (Poll poll = Poll.every(POLL); !poll.hasLasted(PATIENCE); poll.pause()) {
            Optional<Integer> port = PostgresServer.readyPort(data);
            if (port.isPresent()) {
                return port.get();
            }
        }
        throw new ShardwrightException(
                SqlState.IO_ERROR,
                "The running \"shardwright up\" did not start the new node.",
                "See what it printed.");
    }
}
