package io.shardwright.sql.planner.analysis;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.CommonTable;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.route.NeedsAnalysis;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Gives a part that is cut out of a statement its own copy of the common tables that it uses. */
public final class CommonTablePrefix {
    private final String text;
    private final NeedsAnalysis partNeeds;
    private final FreshNames names;
    private final Map<Block, Set<CommonTable>> used = new HashMap<>();

    CommonTablePrefix(String text, NeedsAnalysis partNeeds, FreshNames names) {
        this.text = text;
        this.partNeeds = partNeeds;
        this.names = names;
    }

    public static ShardwrightException refusal() {
        return ShardwrightException.refusal(
                "A WITH query that may give other rows each time it runs is used both to compute new rows and elsewhere.",
                "Store its rows in a temporary table first.");
    }

    /** A query of the block, or of one made from it, that stands alone. Empty if the block cannot be cut out. */
    public Optional<String> standingAlone(Block block, String query) {
        return block.isCorrelated()
                ? Optional.empty()
                : of(usedBy(block), block, use -> block.encloses(use.block()))
                        .map(with -> with.isEmpty() || block.with().isEmpty()
                                ? with + query
                                : with + "SELECT * FROM (" + query + ") AS " + names.relation());
    }

    /** The WITH for a part of a block that has these sources and subqueries. Empty if they cannot be cut out. */
    public Optional<String> of(Collection<Source> sources, Collection<Block> subqueries, Block block) {
        Set<CommonTable> tables = new HashSet<>();
        sources.forEach(source -> addUsedBy(source, tables));
        subqueries.forEach(subquery -> tables.addAll(usedBy(subquery)));
        Predicate<Source> taken = use -> sources.contains(use)
                || subqueries.stream().anyMatch(subquery -> subquery.encloses(use.block()))
                || sources.stream()
                        .anyMatch(
                                source -> source.body() != null && source.body().encloses(use.block()));
        return of(tables, block, taken);
    }

    private Optional<String> of(Set<CommonTable> tables, Block block, Predicate<Source> taken) {
        if (tables.isEmpty()) {
            return Optional.of("");
        }
        List<CommonTable> ordered = tables.stream()
                .sorted(Comparator.comparingInt(
                        table -> table.definition().span().start()))
                .toList();
        CommonTable first = ordered.get(0);
        Predicate<Source> copied =
                taken.or(use -> ordered.stream().anyMatch(table -> table.body().encloses(use.block())));
        if (!ordered.stream().allMatch(table -> table.owner() == first.owner() && canBeCopied(table, block, copied))) {
            return Optional.empty();
        }
        return Optional.of(ordered.stream()
                .map(table -> table.definition().span().of(text))
                .collect(joining(", ", first.keywords(), " ")));
    }

    /** A table that may give other rows the next time can go only where all its uses go. */
    private boolean canBeCopied(CommonTable table, Block into, Predicate<Source> copied) {
        Block body = table.body();
        Needs needs = partNeeds.of(body);
        return !body.isWrite()
                && !body.isCorrelated()
                && !body.encloses(into)
                && (!(needs.has(Needs.Mark.UNREPEATABLE) || needs.changesRows())
                        || table.uses().stream().allMatch(copied.or(use -> neverRuns(use, table.owner()))));
    }

    /** PostgreSQL skips a common table that only reads and that nothing uses. */
    private static boolean neverRuns(Source use, Block owner) {
        return owner.commonTables().stream()
                .anyMatch(other -> other.uses().isEmpty()
                        && !other.body().isWrite()
                        && other.body().encloses(use.block()));
    }

    /** The common tables that a block uses, directly or through others, and that are defined outside it. */
    public Set<CommonTable> usedBy(Block block) {
        Set<CommonTable> known = used.get(block);
        if (known != null) {
            return known;
        }
        Set<CommonTable> tables = new HashSet<>();
        used.put(block, Set.of()); // a recursive common table finds this
        block.sources().forEach(source -> addUsedBy(source, tables));
        block.children().forEach(child -> tables.addAll(usedBy(child)));
        block.commonTables().forEach(tables::remove);
        used.put(block, tables);
        return tables;
    }

    private void addUsedBy(Source source, Set<CommonTable> tables) {
        Block body = source.body();
        if (source.commonTable() != null) {
            tables.add(source.commonTable());
        }
        if (body != null) {
            tables.addAll(usedBy(body));
        }
    }
}
