package io.shardwright.cluster.index;

import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.IndexCatalog;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.GlobalIndex.Options;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * What the global indexes must do to follow a DDL statement. It is told from the ordinary indexes before and after, so
 * it does not matter how the statement was written, or what it cascaded to.
 */
public final class IndexChanges {
    /** For the home node: one row of texts, for {@link Facts#parse}. Equal rows mean that there is nothing to do. */
    public static final String QUERY = "SELECT (" + IndexCatalog.QUERY + "), (" + LocalIndex.QUERY + "), ("
            + PlacedTables.QUERY + "), shardwright.id_key_names()";

    /**
     * The indexes at one moment.
     *
     * @param idKeys the names of the keys that rest on a generated id, and need a global index if its default goes
     */
    public record Facts(List<GlobalIndex> globals, List<LocalIndex> locals, List<String> idKeys) {
        public static Facts parse(List<String> row) {
            return new Facts(
                    IndexCatalog.parse(row.get(0)),
                    LocalIndex.parse(row.get(1)),
                    Base64Json.decode(row.get(3), new TypeReference<>() {}));
        }
    }

    private final Map<TableName, List<String>> keys;
    private final StringBuilder sql = new StringBuilder();
    private final List<LocalIndex> covered = new ArrayList<>();
    private boolean builds;

    private IndexChanges(ClusterSchema current) {
        this.keys = Indexes.keys(current);
    }

    /**
     * Decides.
     *
     * @param current as it is after the statement
     * @param partitionsEmptied whether any partition that the statement took away was empty, or was truncated first
     * @throws ShardwrightException with 0A000 if an index is needed and cannot be had
     */
    public static IndexChanges between(Facts before, Facts after, ClusterSchema current, boolean partitionsEmptied) {
        IndexChanges changes = new IndexChanges(current);
        for (GlobalIndex index : before.globals) {
            before.locals.stream()
                    .filter(local -> local.isBehind(index))
                    .findFirst()
                    .ifPresent(local -> changes.follow(index, local, after, partitionsEmptied));
        }
        for (LocalIndex local : after.locals) {
            boolean settled = before.locals.stream().anyMatch(was -> local.continues(was) && !was.linked());
            if (!changes.covered.contains(local)
                    && (!settled || before.idKeys.contains(local.name()))
                    && local.needsGlobal(current.table(local.table()), changes.key(local))) {
                changes.build(local, local.enforcing());
            }
        }
        return changes;
    }

    /** Builds the indexes that unique keys lack, as they do once a link that they contain has ended. */
    public static IndexChanges missing(Facts now, ClusterSchema current) {
        IndexChanges changes = new IndexChanges(current);
        for (LocalIndex local : now.locals) {
            if (now.globals.stream().noneMatch(local::isBehind)
                    && local.needsGlobal(current.table(local.table()), changes.key(local))) {
                changes.build(local, local.enforcing());
            }
        }
        return changes;
    }

    /** Statements for every node, after which the transaction may owe entries. Empty if nothing changes. */
    public String sql() {
        return sql.toString();
    }

    /** Whether an index is made, and filled from its table. */
    public boolean builds() {
        return builds;
    }

    private void follow(GlobalIndex index, LocalIndex was, Facts after, boolean partitionsEmptied) {
        Optional<LocalIndex> same = after.locals.stream().filter(was::continues).findFirst();
        // A column that gets another type has its indexes made anew, under the same names.
        LocalIndex local = same.or(() -> after.locals.stream()
                        .filter(other -> other.isBehind(index) && other.unique() == was.unique())
                        .findFirst())
                .orElse(null);
        if (local == null
                || !index.ready()
                || (local.linked() && !was.linked() && index.options().equals(was.enforcing()))) {
            sql.append(new IndexSql(index).drop());
            return;
        }
        covered.add(local);
        refuseObstacle(local, index.unique());
        boolean automatic = index.name().equals(was.enforcing().name());
        Options options = automatic ? index.options().named(local.enforcing().name()) : index.options();
        GlobalIndex followed = index.with(local.table(), options, local.source(key(local)));
        if (same.isEmpty()
                || local.lostLabelsOf(was)
                || !followed.describeEntries().equals(index.describeEntries())
                || (!partitionsEmptied && !local.partitions().containsAll(was.partitions()))) {
            sql.append(new IndexSql(index).drop());
            build(local, options);
        } else if (!followed.equals(index) || !local.partitions().equals(was.partitions())) {
            sql.append(new IndexSql(followed).define()).append(new IndexSql(followed).attach());
        }
    }

    private void build(LocalIndex local, Options options) {
        refuseObstacle(local, options.unique());
        IndexSql index = new IndexSql(IndexCatalog.create(local.table(), options, local.source(key(local)))
                .withReady(true));
        sql.append(index.create())
                .append(index.define())
                .append(index.attach())
                .append(options.unique() ? index.enforce(false) : "")
                .append(index.note("true", 1));
        builds = true;
    }

    private static void refuseObstacle(LocalIndex local, boolean enforced) {
        local.obstacle(enforced).ifPresent(obstacle -> {
            throw ShardwrightException.refusal(obstacle.cause(), obstacle.remedy());
        });
    }

    private List<String> key(LocalIndex local) {
        return Objects.requireNonNull(keys.get(local.table()));
    }
}
