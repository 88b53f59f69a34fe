package io.shardwright.cluster.index;

import com.google.common.collect.Maps;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.IndexCatalog;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;

/** Creates, rebuilds and drops global indexes, while clients go on. Each call can be repeated after a failure. */
public final class Indexes {
    private Indexes() {}

    /** @param changed false if the cluster already had what was asked for */
    public record Outcome(boolean changed, List<String> notes) {}

    public static Outcome create(Cluster cluster, IndexDesign index, Progress progress) {
        return run(cluster, "create the index", List.of(index), Set.of(), progress);
    }

    /** Builds it from its table again. The old one serves until then. */
    public static Outcome rebuild(Cluster cluster, String name, Progress progress) {
        try (NodeSession home = cluster.homeSession()) {
            IndexCatalog.named(home, name);
        }
        return run(cluster, "rebuild the index", List.of(), Set.of(name), progress);
    }

    /** Builds the indexes that unique keys need and lack. */
    public static Outcome enforceUniqueKeys(Cluster cluster, Progress progress) {
        return run(cluster, "enforce the unique key", List.of(), Set.of(), progress);
    }

    /** The same, within a command. */
    public static void enforceUniqueKeys(Maintenance maintenance, Progress progress) {
        run(maintenance, "enforce the unique key", List.of(), Set.of(), progress);
    }

    private static Outcome run(
            Cluster cluster, String action, List<IndexDesign> declared, Set<String> anew, Progress progress) {
        try (Maintenance maintenance = Maintenance.begin(cluster)) {
            return run(maintenance, action, declared, anew, progress);
        }
    }

    private static Outcome run(
            Maintenance maintenance, String action, List<IndexDesign> declared, Set<String> anew, Progress progress) {
        IndexWork.undoAbandoned(maintenance, progress);
        ClusterSchema current = ClusterSchema.read(maintenance.home());
        Design spelled = new Design(List.of(), List.of(), declared, List.of()).spelledAs(current.schema());
        IndexPlan plan = IndexPlan.of(maintenance, current, keys(current), spelled.indexes());
        Obstacle.refuseIfAny(action, plan.obstacles());
        return new Outcome(plan.run(anew, progress), plan.notes());
    }

    /** Also drops the ordinary index, if that was made for it. */
    public static void drop(Cluster cluster, String name, Progress progress) {
        try (Maintenance maintenance = Maintenance.begin(cluster)) {
            if (IndexWork.undoAbandoned(maintenance, progress).contains(name)
                    && IndexCatalog.read(maintenance.home()).stream()
                            .noneMatch(index -> index.name().equals(name))) {
                return;
            }
            ClusterSchema current = ClusterSchema.read(maintenance.home());
            List<GlobalIndex> named = IndexCatalog.named(maintenance.home(), name);
            GlobalIndex index = named.get(0);
            String local = index.source().localIndex();
            if (!index.options().ownsLocal()
                    && named.stream().anyMatch(GlobalIndex::ready)
                    && LocalIndex.read(maintenance.home(), List.of(index.table())).stream()
                            .anyMatch(each -> each.isBehind(index)
                                    && each.needsGlobal(
                                            current.table(index.table()),
                                            index.source().keyColumns()))) {
                throw ShardwrightException.refusal(
                        "Index " + name + " enforces the unique key " + local + " across the nodes.",
                        "Drop that key through a router, with DROP INDEX or ALTER TABLE ... DROP CONSTRAINT. This index goes with it.");
            }
            try (IndexWork work = IndexWork.begin(cluster)) {
                if (index.options().ownsLocal()) {
                    new LocalIndexes(maintenance, current.schema(), progress).drop(current.table(index.table()), local);
                }
                new IndexBuild(maintenance, progress).drop(named);
                work.done();
            }
        }
    }

    /** The shard key of each sharded table, for which a child table has its link. */
    public static Map<TableName, List<String>> keys(ClusterSchema current) {
        Map<TableName, List<String>> keys = new LinkedHashMap<>();
        for (Placed placed : current.placed()) {
            if (!placed.isReference() && !placed.isIndex()) {
                keys.put(placed.table(), placed.decidingColumns());
            }
        }
        return keys;
    }

    /** Gives a node that is joining the indexes' tables and functions, which the triggers in a copied schema call. */
    public static void prepare(NodeSession joiner, List<GlobalIndex> indexes) {
        joiner.texts("SELECT substring(relname FROM 7) FROM pg_class"
                        + " WHERE relnamespace = 'shardwright'::regnamespace AND relname ~ '^index_[0-9a-f]{8}$'")
                .forEach(id -> joiner.execute(IndexSql.drop(id)));
        for (GlobalIndex index : indexes) {
            IndexSql sql = new IndexSql(index);
            joiner.execute(sql.create() + (index.unique() && index.ready() ? sql.enforce(false) : ""));
        }
    }

    /** Gives it the functions of the triggers that check ids and foreign keys too. */
    public static void prepareKeys(NodeSession joiner, NodeSession home) {
        home.query(
                        "SELECT proname, prosrc FROM pg_proc WHERE pronamespace = 'shardwright'::regnamespace AND proname ^@ 'keys_'",
                        NodeSession::columns)
                .forEach(function -> joiner.execute(
                        "SELECT shardwright.define_key_trigger(?, ?)", function.get(0), function.get(1)));
    }

    /** Has the nodes trust the sequences of the id keys, which would otherwise cost each one's first insert a check. */
    public static void trustSequences(List<NodeSession> nodes) {
        Map<String, NodeSession> byName = Maps.uniqueIndex(nodes, NodeSession::name);
        Function<String, NodeSession> session = name -> Objects.requireNonNull(byName.get(name));
        new IdCheck(new OwnKeyCalls(List.copyOf(byName.keySet()), session, session)).completeAll();
    }

    /** Gives a node's indexes the functions of this release. */
    public static void redefine(NodeSession node) {
        IndexCatalog.read(node).forEach(index -> node.execute(new IndexSql(index).define()));
    }

    /** Makes that node keep the indexes, once it has their tables. */
    public static void attach(NodeSession joiner, List<GlobalIndex> indexes) {
        indexes.forEach(index -> joiner.execute(IndexCatalog.putSql(index) + ";" + new IndexSql(index).attach()));
    }
}
