package io.shardwright.cluster.move;

import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.CatalogCopy;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.HomeRole;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.owner.TableCode;
import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.cluster.ownership.OwnershipLocks;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.StandIns;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.effects.CodeAnalysis;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Gives the home role, with all that only its holder has, to another node in one two-phase transaction.
 *
 * <p>The old node's guard is locked throughout, so statements that need that node wait. They then find that it requires
 * a newer layout, and their routers find the new home node by {@link HomeRole}. The new node decides, so it is ready
 * before anyone can hear of it. It takes no lock that a reader would wait for: a client that waited there while it held
 * the old node's guard, or the reverse, would keep the handover from ever starting.
 */
public final class HomeHandover {
    /** For the locks that come after the first, when giving up would waste the pause so far. */
    private static final String LATE_PATIENCE = "SET LOCAL lock_timeout = '3s'";

    private static final String UNWANTED_TRIGGERS = """
            FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE tgname IN ('shardwright_home', 'shardwright_copy', 'shardwright_copy_row')""";

    /** Dropping a trigger would lock readers out, so the old ones are only disabled. */
    private static final String TRIGGERS_OF_HOME = """
            SELECT format('ALTER TABLE ONLY %%s DISABLE TRIGGER %%I', tgrelid::regclass, tgname) %s
            UNION ALL
            SELECT format('SELECT shardwright.create_trigger(%%L, %%L)', relation,
                          format('CREATE TRIGGER %%I %%s ON %%s %%s', name, events, relation, action))
            FROM shardwright.wanted_triggers(true) w
            WHERE NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = w.relation AND tgname = w.name COLLATE "C")""".formatted(UNWANTED_TRIGGERS);

    /** The users' triggers and rules on reference tables, which are disabled on every copy. */
    private static final String CODE_OF_ORIGINALS = """
            SELECT format('ALTER TABLE ONLY %s ENABLE %s %s %I', relation::regclass,
                          CASE state WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, kind, name)
            FROM (SELECT tgrelid, 'TRIGGER', tgname, tgenabled FROM pg_trigger
                  WHERE NOT tgisinternal AND tgname NOT LIKE 'shardwright\\_%'
                  UNION ALL SELECT ev_class, 'RULE', rulename, ev_enabled FROM pg_rewrite) code (relation, kind, name, state)
            WHERE state <> 'D' AND relation IN (SELECT relation::oid FROM shardwright.member_part WHERE group_name IS NULL)""";

    private static final String RANGE_OF_SEQUENCES = "SELECT node_number FROM shardwright.feed_setting";

    private final Maintenance maintenance;
    private final Progress progress;
    private final NodeSession from;
    private final NodeSession to;
    private final HomeContents contents;
    private final ClusterSchema current;

    private HomeHandover(Maintenance maintenance, Progress progress) {
        this.maintenance = maintenance;
        this.progress = progress;
        this.from = maintenance.home();
        this.to = maintenance.node(successor(maintenance.state()));
        this.contents = HomeContents.of(from);
        this.current = ClusterSchema.read(from);
    }

    /** The node that has been there longest, so that the order of those that stay is kept. */
    public static String successor(ClusterState state) {
        return state.nodes().get(1).name();
    }

    /**
     * Hands the role over from a node that has no shards and is to leave. The maintenance is of no more use afterwards,
     * as its lock is on that node.
     */
    public static void run(Maintenance maintenance, Progress progress) {
        HomeContents.requireMovable(maintenance.home(), maintenance.node(successor(maintenance.state())));
        maintenance.requireCurrentLayout();
        HomeHandover handover = new HomeHandover(maintenance, progress);
        LockWaits.retry(
                handover.from,
                LockWaits.holders("relation = 'shardwright.guard'::regclass"),
                LockWaits.waitingFor(handover.from, progress),
                handover::attempt);
        Cluster cluster = maintenance.cluster();
        cluster.homeSession().close();
        cluster.replace(cluster.refresh());
    }

    /** Drops the triggers that a handover has only disabled, one table at a time, and the stand-ins for sequences. */
    public static void tidy(NodeSession home, Progress progress) {
        String query = "SELECT nspname, relname, tgname " + UNWANTED_TRIGGERS + " AND tgparentid = 0";
        for (List<String> trigger : home.query(query, NodeSession::columns)) {
            TableName table = new TableName(trigger.get(0), trigger.get(1));
            String drop = "DROP TRIGGER " + trigger.get(2) + " ON " + table.sql();
            LockWaits.withTables(home, List.of(table), progress, () -> home.execute(drop));
        }
        LockWaits.withTables(home, List.of(), progress, () -> NodeRules.refresh(home));
    }

    private void attempt(int lockTimeout) {
        progress.step("Handing the home role over to " + to.name());
        try {
            HomeRecords records = lock(lockTimeout);
            maintenance.requireHeld();
            HomeContents.requireRights(from);
            contents.tables().forEach(table -> copy(current.table(table)));
            contents.sequences().forEach(this::exchange);
            contents.views().forEach(view -> refresh(current.table(view)));
            exchangeRules();
            records.carry();
            publish();
            maintenance.keepGuarded();
            maintenance.cluster().commit(List.of(to, from), AccessSet.NOTHING);
        } finally {
            from.end();
            to.end();
        }
    }

    /** Gives the records to carry, which can be listed only once no other command can add to them. */
    private HomeRecords lock(int lockTimeout) {
        List<String> references = current.placed().stream()
                .filter(Placed::isReference)
                .map(placed -> placed.table().sql())
                .toList();
        List<String> tables =
                contents.tables().stream().map(table -> "ONLY " + table.sql()).toList();
        for (NodeSession node : List.of(from, to)) {
            node.begin();
            node.execute(RowStream.SETTINGS + "; SET LOCAL lock_timeout = " + lockTimeout);
        }
        // The next command takes this lock, if it finds it prepared, for a move that it must wait out.
        lock(from, List.of("shardwright.owned_shard"), "ROW EXCLUSIVE");
        // An announcement needs no maintenance, and would give the old layout the version that is to stand for the new.
        lock(from, List.of("shardwright.version"), "SHARE");
        lock(from, List.of("shardwright.guard"), "ACCESS EXCLUSIVE");
        if (from.test(OwnershipCheckSql.ALLOWS_LEASES)) {
            throw OwnershipLocks.leasesAllowed(from);
        }
        from.execute(LATE_PATIENCE);
        to.execute(LATE_PATIENCE);
        HomeRecords records = new HomeRecords(from, to);
        lock(from, references, "ACCESS EXCLUSIVE");
        lock(from, Stream.concat(tables.stream(), records.tables().stream()).toList(), "EXCLUSIVE");
        lock(to, Stream.concat(tables.stream(), references.stream()).toList(), "SHARE ROW EXCLUSIVE");
        return records;
    }

    private static void lock(NodeSession node, List<String> tables, String mode) {
        if (!tables.isEmpty()) {
            node.execute("LOCK TABLE " + String.join(", ", tables) + " IN " + mode + " MODE");
        }
    }

    /** The new node may lack rows that a view over sharded tables needs, so that one gets the rows that it had. */
    private void refresh(Table view) {
        String definition = view.view().orElseThrow().definition();
        String refresh = "REFRESH MATERIALIZED VIEW " + view.name().sql();
        boolean fillable = StandIns.queryOfFillable(definition).isPresent();
        if (!fillable
                && maintenance.state().nodes().size() > 2
                && CodeAnalysis.of(current.schema()).text(definition, List.of()).tables().stream()
                        .anyMatch(current.layout(maintenance.state()).shardedTables()::containsKey)) {
            throw ShardwrightException.refusal(
                    view.name() + " uses sharded tables, and has not been refreshed since they were sharded.",
                    "Run " + refresh + " through a router first.");
        }
        String texts = view.columnNames().stream()
                .map(name ->
                        "CASE num_nulls(%1$s) WHEN 0 THEN format('%%s', %1$s) END".formatted(Quoting.identifier(name)))
                .collect(Collectors.joining(", "));
        String rows = !fillable
                ? ""
                : from.row(
                        "SELECT coalesce(json_agg(ARRAY[%s]::text[]), '[]') FROM %s"
                                .formatted(texts, view.name().sql()),
                        row -> row.getString(1));
        to.execute("SET LOCAL shardwright.rows = " + Quoting.literal(rows));
        onNewHome(view.name(), refresh);
    }

    /** The old node keeps its rows, as any node that leaves does. The new one may have those that an extension made. */
    private void copy(Table table) {
        if (new RowStream(from, to, table).copy().rows() > 0) {
            onNewHome(table.name(), "ANALYZE " + table.name().sql());
        }
    }

    /** Runs a statement that may take long, and meanwhile shows the old node that this process is not frozen. */
    private void onNewHome(TableName table, String sql) {
        FutureTask<Boolean> work = new FutureTask<>(() -> TableCode.execute(to, table, sql), true);
        Threads.start("handover", work);
        while (true) {
            try {
                Uninterruptibles.getUninterruptibly(work, 1, TimeUnit.SECONDS);
                return;
            } catch (TimeoutException stillRunning) {
                from.execute("SELECT");
            } catch (ExecutionException e) {
                throw e.getCause() instanceof ShardwrightException failure ? failure : new IllegalStateException(e);
            }
        }
    }

    /** The new home node goes on where the old one stops, so that no value comes twice. */
    private void exchange(TableName sequence) {
        List<List<String>> positions = new ArrayList<>();
        for (NodeSession node : List.of(from, to)) {
            long cache = node.number("SELECT seqcache FROM pg_sequence WHERE seqrelid = ?::regclass", sequence.sql());
            // This changes nothing, but locks the sequence and gives it new storage, which makes setval transactional.
            node.execute("ALTER SEQUENCE " + sequence.sql() + " CACHE " + cache);
            positions.add(
                    node.row("SELECT last_value::text, is_called::text FROM " + sequence.sql(), NodeSession::columns));
        }
        String set = "SELECT setval(?::regclass, ?::int8, ?::boolean)";
        to.execute(
                set, sequence.sql(), positions.get(0).get(0), positions.get(0).get(1));
        from.execute(
                set, sequence.sql(), positions.get(1).get(0), positions.get(1).get(1));
    }

    /** The copies of the reference tables become the originals, and the reverse. */
    private void exchangeRules() {
        from.execute("SELECT shardwright.set_node_number(?::int)", to.number(RANGE_OF_SEQUENCES));
        to.execute("SELECT shardwright.set_node_number(0)");
        to.execute(String.join(";", to.texts(TRIGGERS_OF_HOME)));
        to.execute(String.join(";", from.texts(CODE_OF_ORIGINALS)));
        NodeRules.refresh(from);
    }

    private void publish() {
        long version = from.number(ClusterSchema.VERSION) + 1;
        to.execute(
                "UPDATE shardwright.version SET number = ?, catalog_revision = ?", version, current.catalogRevision());
        OwnershipLocks.requireLayout(from, version);
        ClusterState after = maintenance.state().withHome(to.name());
        for (NodeSession node : List.of(from, to)) {
            CatalogCopy.overwrite(node, after);
        }
        HomeRole.pass(from, to);
    }
}
