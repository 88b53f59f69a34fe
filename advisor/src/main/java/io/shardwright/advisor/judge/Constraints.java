package io.shardwright.advisor.judge;

import static io.shardwright.advisor.advice.Finding.Severity.OBSTACLE;

import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Finding.Kind;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Target;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.sql.design.DesignCheck;
import io.shardwright.sql.design.DesignFinding;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What stands in the way of one key on one table, whatever the rest of the design. */
public final class Constraints {
    private final Dataset dataset;
    private final Map<List<Object>, List<Finding>> known = new HashMap<>();

    public Constraints(Dataset dataset) {
        this.dataset = dataset;
    }

    /** Whether the check of {@code apply} can be asked: it needs PostgreSQL's own schema. */
    private boolean asksApply() {
        return dataset.target() == Target.POSTGRES && dataset.origin().declaresSchema();
    }

    /** What {@code apply} would refuse the design for; nothing if it cannot be asked. */
    public List<DesignFinding> refusals(Design design) {
        return asksApply() ? DesignCheck.check(design, dataset.schema()).obstacles() : List.of();
    }

    public List<Finding> obstacles(TableProfile table, ShardKey key) {
        return known.computeIfAbsent(List.of(table.name(), key), unknown -> find(table, key));
    }

    /** Whether no change to the constraints could make it a key. */
    public boolean isUnusable(TableProfile table, ShardKey key) {
        return obstacles(table, key).stream().anyMatch(finding -> finding.kind() == Kind.UNUSABLE_FIELD);
    }

    /** The unique keys that no node could enforce alone. */
    public List<DataTable.Index> brokenUniqueKeys(TableProfile table, ShardKey key) {
        List<String> names = key.names();
        if (asksApply()
                && obstacles(table, key).stream().noneMatch(finding -> finding.kind() == Kind.UNIQUE_CONSTRAINT)) {
            return List.of();
        }
        return table.table().uniqueKeys().stream()
                .filter(index -> !index.generatedId() && !index.fields().isEmpty())
                .filter(index -> dataset.target() == Target.POSTGRES
                        ? !index.fields().containsAll(names)
                        : !index.fields().stream().limit(names.size()).toList().equals(names))
                .toList();
    }

    /** Those of the {@link #brokenUniqueKeys} that mean the same as a unique global index on their fields. */
    private List<DataTable.Index> globalUniqueKeys(TableProfile table, ShardKey key) {
        Set<String> special = uniqueIndexes(table, part -> true)
                .map(UniqueIndex::name)
                .collect(Collectors.toCollection(HashSet::new));
        uniqueIndexes(table, part -> !part.partition())
                .filter(UniqueIndex::isPlain)
                .forEach(index -> special.remove(index.name()));
        return brokenUniqueKeys(table, key).stream()
                .filter(index -> dataset.target() == Target.POSTGRES && !special.contains(index.name()))
                .filter(index -> index.fields().stream()
                        .allMatch(name -> table.table().keyField(name).isPresent()))
                .toList();
    }

    /** The columns of each global index that {@code apply} adds for the table's unique keys. */
    public List<List<String>> uniqueIndexColumns(TableProfile table, ShardKey key) {
        return globalUniqueKeys(table, key).stream()
                .map(DataTable.Index::fields)
                .distinct()
                .toList();
    }

    /** Whether every unique key that lacks the shard key is among the {@link #globalUniqueKeys}. */
    public boolean indexesKeepUniqueKeys(TableProfile table, ShardKey key) {
        List<DataTable.Index> global = globalUniqueKeys(table, key);
        return !global.isEmpty()
                && global.equals(brokenUniqueKeys(table, key))
                && uniqueIndexes(table, part -> true)
                        .allMatch(index -> index.isPlain() || index.columns().containsAll(key.names()));
    }

    /** As PostgreSQL declares them, on some of the table and its partitions. */
    private Stream<UniqueIndex> uniqueIndexes(TableProfile table, Predicate<Table> parts) {
        Schema schema = dataset.schema();
        return Stream.concat(schema.table(table.name()).stream(), schema.descendants(table.name()).stream())
                .filter(parts)
                .flatMap(part -> part.uniqueIndexes().stream());
    }

    private List<Finding> find(TableProfile table, ShardKey key) {
        List<Finding> found = new ArrayList<>();
        for (String name : key.names()) {
            table.field(name)
                    .obstacle()
                    .ifPresent(cause -> found.add(new Finding(
                            Kind.UNUSABLE_FIELD,
                            OBSTACLE,
                            "The field " + name + " " + cause + ".",
                            "Choose another field.")));
        }
        if (dataset.target() == Target.MONGODB
                && key.fields().stream().filter(ShardKey.Field::hashed).count() > 1) {
            found.add(new Finding(
                    Kind.UNUSABLE_FIELD, OBSTACLE, "MongoDB allows one hashed field in a key.", "Hash only one."));
        }
        if (found.isEmpty() && asksApply()) {
            Design alone = new Design(
                    List.of(GroupDesign.of("trial", Map.of(table.name(), key))), List.of(), List.of(), List.of());
            refusals(alone).stream()
                    .filter(obstacle -> obstacle.table().equals(Optional.of(table.name())))
                    .map(Constraints::translate)
                    .filter(finding -> finding.kind() != Kind.FUNCTION)
                    .forEach(found::add);
        } else if (found.isEmpty()) {
            brokenUniqueKeys(table, key).forEach(index -> found.add(brokenUnique(table, key, index)));
        }
        return found;
    }

    private Finding brokenUnique(TableProfile table, ShardKey key, DataTable.Index index) {
        String subject =
                "Unique index " + index.name() + " on " + table.name() + " (" + Words.list(index.fields()) + ")";
        String cause = " does not begin with the shard key, so MongoDB refuses to shard by it.";
        String remedy = "Make the index plain, and keep the values unique in a collection that is sharded by them.";
        if (dataset.target() == Target.POSTGRES) {
            cause = " lacks the shard key, so two nodes could each accept the same value.";
            remedy = "Add " + Words.list(key.names()) + " to it, or drop it.";
        }
        return new Finding(Kind.UNIQUE_CONSTRAINT, OBSTACLE, subject + cause, remedy);
    }

    /** An obstacle that {@code apply} would report, as a finding. */
    public static Finding translate(DesignFinding obstacle) {
        Kind kind = switch (obstacle.kind()) {
            case UNIQUE_KEY, EXCLUSION -> Kind.UNIQUE_CONSTRAINT;
            case KEY_TYPE, TABLE_KIND -> Kind.UNUSABLE_FIELD;
            case MISSING_COLUMN -> Kind.MISSING_COLUMN;
            case CODE -> Kind.FUNCTION;
            default -> Kind.SCHEMA;
        };
        return new Finding(kind, OBSTACLE, obstacle.cause(), obstacle.remedy());
    }
}
