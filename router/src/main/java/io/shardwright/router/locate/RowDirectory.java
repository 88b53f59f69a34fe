package io.shardwright.router.locate;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.plan.RowId;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The hints that all routers share: the nodes of the rows that they have inserted, or have had to search for. It is spread
 * over the nodes by the hashes of the ids, and written outside the clients' transactions, once a second. Any entry may be
 * missing or wrong, so nothing has to keep it up to date, and a failure to reach it is no error.
 */
public final class RowDirectory implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RowDirectory.class);

    /** A node has at most this many entries. A new one replaces the entry that has its slot. */
    private static final int SLOTS = 1 << 24;

    private static final int MOST_UNWRITTEN = 100_000;

    private static final String READ =
            "SELECT hash, node FROM shardwright.row_directory WHERE slot = ANY (CAST($1 AS int4[]))";

    private static final String WRITE = """
            INSERT INTO shardwright.row_directory
            SELECT hash & %d, hash, ($3::text[])[node] FROM unnest($1::int8[], $2::int4[]) entry (hash, node)
            ON CONFLICT (slot) DO UPDATE SET hash = excluded.hash, node = excluded.node""".formatted(SLOTS - 1);

    private final NodePools pools;
    private final Supplier<List<String>> nodes;
    private final Map<Long, String> unwritten = new ConcurrentHashMap<>();
    private final ScheduledExecutorService writer = Threads.scheduler("row directory");

    @SuppressWarnings("FutureReturnValueIgnored") // The task handles its own failures.
    public RowDirectory(NodePools pools, Supplier<List<String>> nodes) {
        this.pools = pools;
        this.nodes = nodes;
        writer.scheduleWithFixedDelay(this::write, 1, 1, TimeUnit.SECONDS);
    }

    void put(RowId id, String node) {
        if (unwritten.size() < MOST_UNWRITTEN) {
            unwritten.put(RowHints.hash(id), node);
        }
    }

    /** Gives nothing if that would take more than one request, as a search of all nodes is then about as cheap. */
    Map<RowId, String> get(Collection<RowId> ids) {
        List<String> all = nodes.get();
        Map<Long, RowId> byHash = new HashMap<>();
        ids.forEach(id -> byHash.put(RowHints.hash(id), id));
        Set<String> owners =
                byHash.keySet().stream().map(hash -> owner(hash, all)).collect(Collectors.toSet());
        Map<RowId, String> found = new HashMap<>();
        if (owners.size() == 1) {
            String owner = owners.iterator().next();
            pools.tracer().sent(owner, null);
            Value slots = array(byHash.keySet().stream().map(RowDirectory::slot).toList());
            for (Row row : run(owner, READ, slots)) {
                RowId id = byHash.get(Long.parseLong(row.string(0)));
                if (id != null) {
                    found.put(id, row.string(1));
                }
            }
        }
        return found;
    }

    private void write() {
        if (unwritten.isEmpty()) {
            return;
        }
        List<String> all = nodes.get();
        // Routers write in the order of the slots, and so cannot deadlock.
        Map<String, Map<Long, Integer>> byOwner = new HashMap<>();
        for (long hash : List.copyOf(unwritten.keySet())) {
            byOwner.computeIfAbsent(owner(hash, all), owner -> new TreeMap<>(Comparator.comparing(RowDirectory::slot)))
                    .put(hash, all.indexOf(unwritten.remove(hash)) + 1);
        }
        Value names = array(all.stream().map(Quoting::element).toList());
        byOwner.forEach((owner, entries) -> {
            entries.values().removeIf(node -> node == 0);
            run(owner, WRITE, array(entries.keySet()), array(entries.values()), names);
        });
    }

    private List<Row> run(String node, String sql, Value... values) {
        try {
            return pools.asRouter(node, connection -> {
                connection.queuePrepared(sql, values);
                connection.sync();
                return connection.rows();
            });
        } catch (RuntimeException e) {
            LOG.debug("The directory of rows on {} cannot be used: {}", node, e.getMessage());
            return List.of();
        }
    }

    /** When a node joins or leaves, only its own share of the entries is lost. */
    private static String owner(long hash, List<String> nodes) {
        return Collections.max(nodes, Comparator.comparingLong(node -> RowHints.mix(hash + node.hashCode())));
    }

    private static long slot(long hash) {
        return hash & (SLOTS - 1);
    }

    private static Value array(Collection<?> elements) {
        return Value.text(elements.stream().map(String::valueOf).collect(joining(",", "{", "}")));
    }

    @Override
    public void close() {
        writer.shutdownNow();
    }
}
