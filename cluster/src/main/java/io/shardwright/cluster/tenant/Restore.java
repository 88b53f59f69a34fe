package io.shardwright.cluster.tenant;

import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.LinkValues;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.owner.OwnersLoad;
import io.shardwright.cluster.tenant.ExportFormat.Header;
import io.shardwright.cluster.tenant.ExportFormat.Section;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.text.Json;
import io.shardwright.sql.design.Obstacle;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Gives a tenant the rows of an export, in one transaction, and changes no other row. */
public final class Restore {
    /**
     * What was done.
     *
     * @param replaced the rows that the tenant had before, in all tables
     * @param warnings about caches and indexes that could not be reached
     */
    public record Outcome(List<TableRows> tables, long replaced, List<String> warnings) {}

    private final Tenant tenant;
    private final Path file;
    private final Header header;
    private final List<Long> counts;
    private final Progress progress;

    /** Reads the whole file once, so that a damaged one holds up no client. */
    private Restore(Tenant tenant, Path file, Progress progress) throws IOException {
        this.tenant = tenant;
        this.file = file;
        this.progress = progress;
        if (Files.exists(file) && !Files.isRegularFile(file)) {
            throw ShardwrightException.badInput(
                    file + " is not a regular file.", "An export is read twice, so save it to a file first.");
        }
        progress.step("Checking " + file);
        try (InputStream in = Files.newInputStream(file)) {
            ExportReader reader = new ExportReader(in, file.toString());
            this.header = reader.header();
            this.counts = reader.finish();
        }
        if (!header.group().equals(tenant.group().name()) || !header.tenant().equals(tenant.text())) {
            throw ShardwrightException.badInput(
                    "%s holds tenant %s of group %s, not %s.".formatted(file, header.tenant(), header.group(), tenant),
                    "Nothing was restored. An export can only be restored as the tenant that it was taken from.");
        }
    }

    /** @param replace whether rows that the tenant has are erased first; otherwise it must have none */
    public static Outcome run(Cluster cluster, Tenant tenant, Path file, boolean replace, Progress progress)
            throws IOException {
        Restore restore = new Restore(tenant, file, progress);
        // This may wait for clients, so it must come before they can be waiting for the tenant.
        try (NodeSession home = cluster.homeSession()) {
            Sequences sequences = new Sequences(home, ClusterSchema.read(home));
            restore.header.tables().forEach(table -> sequences.advance(table.table(), table.sequences(), progress));
        }
        Outcome restored =
                TenantTransaction.run(cluster, tenant, progress, transaction -> restore.within(transaction, replace));
        return new Outcome(
                restored.tables(), restored.replaced(), TenantTransaction.catchUpIndexesAndCaches(cluster, progress));
    }

    private Outcome within(TenantTransaction transaction, boolean replace) {
        String action = "restore " + tenant;
        Obstacle.refuseIfAny(action, obstacles(transaction, replace));
        long replaced = replace ? total(Erase.within(transaction, action, progress)) : 0;
        List<TableRows> restored = load(transaction);
        progress.step("Checking constraints");
        Obstacle.refuseIfAny(
                action,
                transaction.owners().stream()
                        .flatMap(node -> new Integrity(node, tenant, transaction.tables()).violations().stream())
                        .toList());
        transaction.updateIndexes(1);
        return new Outcome(restored, replaced, List.of());
    }

    private List<Obstacle> obstacles(TenantTransaction transaction, boolean replace) {
        List<Obstacle> obstacles = new ArrayList<>();
        for (int index = 0; index < counts.size(); index++) {
            Section section = header.tables().get(index);
            if (counts.get(index) > 0) {
                obstacles.addAll(tableFor(section, transaction)
                        .map(table -> SchemaFit.obstacles(section, table, transaction.owners()))
                        .orElse(List.of(new Obstacle(
                                "The export has rows of %s, which is no table of group %s."
                                        .formatted(section.table(), header.group()),
                                "Create it and add it to the group, or give it that name again."))));
            }
        }
        long present = replace ? 0 : total(Erase.count(tenant, transaction.tables(), transaction.owners()));
        if (present > 0) {
            obstacles.add(new Obstacle(
                    "The tenant is not empty: it has " + present + (present == 1 ? " row." : " rows."),
                    "Add --replace to exchange all its rows for those of the export."));
        }
        return obstacles;
    }

    private List<TableRows> load(TenantTransaction transaction) {
        List<TableRows> restored = new ArrayList<>();
        try (InputStream in = Files.newInputStream(file)) {
            ExportReader reader = new ExportReader(in, file.toString());
            requireUnchanged(reader.header().equals(header));
            for (int index = 0; index < counts.size(); index++) {
                Section section = header.tables().get(index);
                if (counts.get(index) > 0) {
                    TenantTable table = tableFor(section, transaction).orElseThrow();
                    load(reader, section, table, transaction);
                    refuseToAdopt(table, transaction);
                } else {
                    reader.copyTable(ExportReader.Sink.NONE);
                }
                restored.add(new TableRows(section.table().toString(), counts.get(index)));
            }
            requireUnchanged(reader.finish().equals(counts));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return restored;
    }

    /** Rows that have no parent are no tenant's, and must not become this one's. Its own children have yet to be loaded. */
    private void refuseToAdopt(TenantTable parent, TenantTransaction transaction) {
        List<Link> links = transaction.tables().stream()
                .flatMap(table -> table.placed().parent().stream())
                .filter(link -> link.parent().equals(parent.name()))
                .toList();
        for (Link link : links) {
            List<NodeSession> holders = transaction.holdersOfParentless();
            for (NodeSession owner : transaction.owners()) {
                LinkValues.read(
                        owner,
                        parent.ancestry().tablesSql(),
                        parent.name(),
                        link.parentColumns(),
                        parent.belongsTo(tenant),
                        restored -> holders.forEach(holder -> refuseIfAwaited(holder, link, restored)));
            }
        }
    }

    /** The lock is the one that a client takes to make such a row. */
    private void refuseIfAwaited(NodeSession holder, Link link, LinkValues restored) {
        holder.execute(
                "SELECT shardwright.lock_references(?::regclass, ?::jsonb)",
                link.parent().sql(),
                Json.write(restored.rows()));
        LinkValues parentless = restored.foundIn(holder, link.child(), link.columns());
        if (!parentless.isEmpty()) {
            throw ShardwrightException.notReady(
                    "Cannot restore %s. %s has rows that have lost their parent, which the export would bring back, as for (%s) = %s."
                            .formatted(tenant, link.child(), String.join(", ", link.columns()), parentless.example()),
                    "Nothing was restored. Delete those rows first.");
        }
    }

    /** Each of the tenant's nodes gets every row, and keeps those that are the tenant's and its own. */
    private void load(ExportReader reader, Section section, TenantTable table, TenantTransaction transaction)
            throws IOException {
        progress.step("Restoring " + table.name());
        // A load runs as the table's owner, who may not see all of its parent.
        boolean checksAfterwards =
                table.ancestry().isChild() && transaction.holdings().size() == 1;
        List<OwnersLoad> loads = new ArrayList<>();
        for (Holding holding : transaction.holdings()) {
            String owned = transaction.holdings().size() == 1
                            || table.ancestry().isChild()
                    ? "true"
                    : tenant.group()
                            .sql(table.placed().keyColumns(), table.placed().saltColumns())
                            .withinAny(OwnershipList.ranges(holding.entries()));
            String kept = checksAfterwards ? "true" : table.belongsTo(tenant) + " AND " + owned;
            loads.add(new OwnersLoad(holding.node(), table.name(), section.columnNames(), kept));
        }
        long strangers;
        try {
            long rows = reader.copyTable((bytes, at, length) -> loads.forEach(load -> load.write(bytes, at, length)));
            long stored = loads.stream().mapToLong(OwnersLoad::finish).sum();
            strangers = rows
                    - (checksAfterwards ? total(Erase.count(tenant, List.of(table), transaction.owners())) : stored);
        } catch (ShardwrightException e) {
            throw new ShardwrightException(
                    e.state(), "Cannot restore " + table.name() + ". " + e.getMessage(), "Nothing was restored.", e);
        }
        if (strangers != 0) {
            throw ShardwrightException.badInput(
                    "%s has rows of %s that do not belong to %s (%d in all)."
                            .formatted(file, table.name(), tenant, strangers),
                    "Nothing was restored. Use the export as it was written.");
        }
    }

    private static Optional<TenantTable> tableFor(Section section, TenantTransaction transaction) {
        return transaction.tables().stream()
                .filter(table -> table.name().equals(section.table()))
                .findFirst();
    }

    private void requireUnchanged(boolean unchanged) {
        if (!unchanged) {
            throw new ShardwrightException(
                    SqlState.IO_ERROR, file + " changed while it was read.", "Nothing was restored. Try again.");
        }
    }

    private static long total(List<TableRows> tables) {
        return tables.stream().mapToLong(TableRows::rows).sum();
    }
}
