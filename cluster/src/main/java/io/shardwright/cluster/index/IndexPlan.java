package io.shardwright.cluster.index;

import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.IndexCatalog;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.GlobalIndex.Options;
import io.shardwright.core.schema.Collation;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The global indexes that a cluster is to have: those that are declared, one for each unique key that lacks both the
 * shard key and a link, and those that it has already. An ordinary index has at most one.
 */
public final class IndexPlan {
    /** @param columns those of a local index that has yet to be made; otherwise none */
    private record Wanted(TableName table, String local, Options options, List<String> columns) {}

    private final Maintenance maintenance;
    private final ClusterSchema current;
    private final Map<TableName, List<String>> keys;
    private final List<LocalIndex> locals;
    private final List<Wanted> wanted = new ArrayList<>();
    private final List<Obstacle> obstacles = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();

    private IndexPlan(Maintenance maintenance, ClusterSchema current, Map<TableName, List<String>> keys) {
        this.maintenance = maintenance;
        this.current = current;
        this.keys = keys;
        this.locals = LocalIndex.read(maintenance.home(), keys.keySet());
    }

    /**
     * Changes nothing.
     *
     * @param keys the shard key of every table that is, or is about to be, sharded
     */
    public static IndexPlan of(
            Maintenance maintenance,
            ClusterSchema current,
            Map<TableName, List<String>> keys,
            List<IndexDesign> declared) {
        IndexPlan plan = new IndexPlan(maintenance, current, keys);
        declared.forEach(plan::declare);
        for (LocalIndex local : plan.locals) {
            if (plan.wanted.stream().noneMatch(each -> isFor(each, local))) {
                plan.keepOrEnforce(local);
            }
        }
        for (Wanted each : plan.wanted) {
            ZoneLeaks.of(maintenance.state(), current, each.options.name(), each.table)
                    .ifPresent(plan.notes::add);
        }
        return plan;
    }

    public List<Obstacle> obstacles() {
        return List.copyOf(obstacles);
    }

    public List<String> notes() {
        return List.copyOf(notes);
    }

    private void declare(IndexDesign design) {
        Table table = current.schema().table(design.table()).orElse(null);
        if (table == null || !keys.containsKey(table.name())) {
            refuse(design, "is on " + design.table() + ", which is not a sharded table", "Use CREATE INDEX for it.");
            return;
        } else if (!hasUsableColumns(design, table)) {
            return;
        }
        // A unique index of a partitioned table must have the partition key. The global one can do without.
        boolean locallyUnique = design.unique() && table.kind() == Table.Kind.TABLE;
        Optional<GlobalIndex> namesake = existing(index -> index.name().equals(design.name()));
        LocalIndex local = locals.stream()
                .filter(each -> each.table().equals(table.name()) && each.isOn(design.columns()))
                .filter(each -> each.obstacle(design.unique()).isEmpty() && (each.unique() || !locallyUnique))
                .min(Comparator.comparing((LocalIndex each) ->
                                namesake.filter(each::isBehind).isEmpty())
                        .thenComparing(each -> !each.unique()))
                .orElse(null);
        if (namesake.isPresent() && (local == null || !local.isBehind(namesake.get()))) {
            refuse(design, "exists, with other columns or not unique", "Run: shardwright index drop " + design.name());
        } else if (local == null) {
            String name = maintenance.home().text("SELECT ?::text::name", design.name());
            if (maintenance.home().test("""
                    SELECT EXISTS (SELECT FROM pg_class c LEFT JOIN pg_index ON indexrelid = c.oid
                                   WHERE c.oid = to_regclass(?) AND indisvalid IS NOT FALSE)""", new TableName(table.name().schema(), name).sql())) {
                refuse(design, "has the name of another index or table", "Give it another name.");
            }
            wanted.add(new Wanted(table.name(), name, options(design, design.unique(), true), design.columns()));
        } else if (wanted.stream().anyMatch(each -> isFor(each, local))) {
            refuse(design, "has the same columns as another", "Keep one of them.");
        } else {
            boolean unique = design.unique() || local.needsGlobalOrLink(table, key(table.name()));
            if (unique != design.unique()) {
                local.obstacle(true).ifPresent(obstacles::add);
                notes.add("Index %s is unique and synchronous, as it enforces %s."
                        .formatted(design.name(), local.name()));
            }
            boolean owns = current.indexes().stream()
                    .anyMatch(index -> local.isBehind(index) && index.options().ownsLocal());
            wanted.add(new Wanted(table.name(), local.name(), options(design, unique, owns), List.of()));
        }
    }

    private static Options options(IndexDesign design, boolean unique, boolean ownsLocal) {
        return new Options(
                design.name(), unique, unique || design.mode() == IndexDesign.Mode.SYNC, design.ranged(), ownsLocal);
    }

    private boolean hasUsableColumns(IndexDesign design, Table table) {
        int before = obstacles.size();
        if (design.columns().size() >= ShardKey.MOST_FIELDS
                || Set.copyOf(design.columns()).size() < design.columns().size()) {
            refuse(
                    design,
                    "must name up to " + (ShardKey.MOST_FIELDS - 1) + " columns, each once",
                    "Mend its columns.");
        }
        for (String name : design.columns()) {
            Column column = table.column(name).orElse(null);
            if (column == null) {
                refuse(
                        design,
                        "names the column " + name + ", which " + table.name() + " lacks",
                        "Choose among " + String.join(", ", table.columnNames()) + ".");
            } else if (column.keyType().isEmpty()
                    || !column.collation().map(Collation::deterministic).orElse(true)) {
                refuse(
                        design,
                        "has the column " + name + " of type " + column.type() + ", which cannot be a shard key",
                        "Use integers, text with a deterministic collation, uuid, dates, timestamps, numeric or bool.");
            } else if (design.ranged()
                    && name.equals(design.columns().get(0))
                    && !column.collation().map(Collation::byteOrdered).orElse(true)) {
                notes.add("Index %s serves ranges of %s only if that column has the collation C."
                        .formatted(design.name(), name));
            }
        }
        return obstacles.size() == before;
    }

    private void keepOrEnforce(LocalIndex local) {
        Optional<GlobalIndex> known = existing(local::isBehind);
        if (needsGlobal(local)
                && !mayGetLink(local)
                && known.filter(GlobalIndex::unique).isEmpty()) {
            local.obstacle(true).ifPresentOrElse(obstacles::add, () -> {
                wanted.add(new Wanted(local.table(), local.name(), local.enforcing(), List.of()));
                notes.add("Unique key %s lacks the shard key of %s, so a global index enforces it."
                        .formatted(local.name(), local.table()));
            });
        } else {
            // A new shard key or link may have made an automatic one needless.
            known.filter(index -> needsGlobal(local)
                            || !index.options().equals(local.enforcing())
                            || (!local.linked() && index.source().keyColumns().equals(key(local.table()))))
                    .ifPresent(
                            index -> wanted.add(new Wanted(local.table(), local.name(), index.options(), List.of())));
        }
    }

    /** Links are found once a table is placed, and a plan that is made before must then be made again. */
    private boolean mayGetLink(LocalIndex local) {
        List<String> columns =
                local.elements().stream().map(LocalIndex.Element::text).toList();
        return current.placed().stream().noneMatch(placed -> placed.table().equals(local.table()))
                && current.table(local.table()).foreignKeys().stream()
                        .anyMatch(key -> keys.containsKey(key.target()) && columns.containsAll(key.columns()));
    }

    private boolean needsGlobal(LocalIndex local) {
        return local.needsGlobal(current.table(local.table()), key(local.table()));
    }

    private Optional<GlobalIndex> existing(Predicate<GlobalIndex> test) {
        return current.indexes().stream()
                .filter(GlobalIndex::ready)
                .filter(test)
                .findFirst();
    }

    private static boolean isFor(Wanted wanted, LocalIndex local) {
        return wanted.table.equals(local.table()) && wanted.local.equals(local.name());
    }

    private List<String> key(TableName table) {
        return Objects.requireNonNull(keys.get(table));
    }

    private void refuse(IndexDesign design, String cause, String remedy) {
        obstacles.add(new Obstacle("Index " + design.name() + " " + cause + ".", remedy));
    }

    /**
     * Carries the plan out, which must have no obstacle, and says whether anything changed. The tables must be placed.
     *
     * @param anew the names of indexes to build again in any case
     */
    public boolean run(Set<String> anew, Progress progress) {
        IndexBuild build = new IndexBuild(maintenance, progress);
        List<GlobalIndex> leftOver = current.indexes().stream()
                .filter(index -> !index.ready()
                        || wanted.stream()
                                .noneMatch(each -> each.table.equals(index.table())
                                        && each.local.equals(index.source().localIndex())
                                        && each.columns.isEmpty()))
                .toList();
        build.drop(leftOver);
        boolean changed = !leftOver.isEmpty();
        for (Wanted each : wanted) {
            changed |= make(each, anew.contains(each.options.name()), build);
        }
        return changed;
    }

    private boolean make(Wanted wanted, boolean anew, IndexBuild build) {
        Table table = current.table(wanted.table);
        LocalIndexes local = new LocalIndexes(maintenance, current.schema(), build.progress());
        IndexWork work = wanted.columns.isEmpty()
                ? IndexWork.begin(maintenance.cluster())
                : IndexWork.begin(maintenance.cluster(), wanted.table, wanted.local);
        try {
            if (!wanted.columns.isEmpty()) {
                local.create(
                        table,
                        wanted.local,
                        wanted.columns,
                        wanted.options.unique() && table.kind() == Table.Kind.TABLE);
            }
            boolean changed = makeGlobal(wanted, anew, build);
            work.done();
            return changed;
        } catch (ShardwrightException e) {
            if (e.state() != SqlState.CONNECTION_FAILURE) {
                if (!wanted.columns.isEmpty()) {
                    local.drop(table, wanted.local);
                }
                work.done();
            }
            throw e.state() == SqlState.UNIQUE_VIOLATION && e.remedy().isEmpty()
                    ? IndexBuild.duplicates(wanted.options.name(), e)
                    : e;
        } finally {
            work.close();
        }
    }

    private boolean makeGlobal(Wanted wanted, boolean anew, IndexBuild build) {
        LocalIndex local = (wanted.columns.isEmpty()
                        ? locals
                        : LocalIndex.read(maintenance.home(), List.of(wanted.table)))
                .stream().filter(each -> isFor(wanted, each)).findFirst().orElseThrow();
        GlobalIndex.Source source = local.source(key(wanted.table));
        Optional<GlobalIndex> known = existing(local::isBehind);
        if (known.isPresent() && !anew && known.get().source().equals(source)) {
            Options had = known.get().options();
            if (had.equals(wanted.options)) {
                return false;
            } else if (had.named(wanted.options.name()).equals(wanted.options)) {
                build.change(wanted.table, IndexCatalog.putSql(known.get().with(wanted.table, wanted.options, source)));
                return true;
            }
        }
        build.build(
                IndexCatalog.create(wanted.table, wanted.options, source),
                known.stream().toList());
        return true;
    }
}
