package io.shardwright.cluster.tenant;

import com.google.common.collect.Streams;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.tenant.ExportFormat.Header;
import io.shardwright.cluster.tenant.ExportFormat.Section;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Tenant;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyOut;

/** Writes a tenant's rows, as they were at one moment, to a file in the {@link ExportFormat}. */
public final class Export {
    private Export() {}

    /** The file appears only when it is whole and on the disk, and only its owner can read it. */
    public static List<TableRows> run(Cluster cluster, Tenant tenant, Path file, Progress progress) throws IOException {
        Path folder = file.toAbsolutePath().getParent();
        if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
            throw ShardwrightException.badInput(file + " exists already.", "Remove it, or give another name.");
        } else if (!Files.isDirectory(Objects.requireNonNull(folder))) {
            throw ShardwrightException.badInput("There is no folder " + folder + ".", "Create it first.");
        }
        Path draft = Files.createTempFile(
                folder,
                "tenant",
                ".unfinished",
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        draft.toFile().deleteOnExit();
        try (FileChannel channel = FileChannel.open(draft, StandardOpenOption.WRITE)) {
            List<TableRows> tables = GroupSnapshot.read(
                    cluster, tenant, (snapshot, owners) -> write(tenant, snapshot, owners, channel, progress));
            channel.force(true);
            Files.move(draft, file);
            try (FileChannel entries = FileChannel.open(folder)) {
                entries.force(true);
            }
            return tables;
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    private static List<TableRows> write(
            Tenant tenant, GroupSnapshot snapshot, List<NodeSession> owners, FileChannel channel, Progress progress) {
        String taken = Instant.now().toString();
        List<TenantTable> tables = snapshot.tables();
        Sequences sequences = new Sequences(snapshot.home(), ClusterSchema.read(snapshot.home()));
        List<Section> sections = tables.stream()
                .map(table -> new Section(
                        table.name().schema(),
                        table.name().name(),
                        table.tenantColumn(),
                        table.columnsOn(owners),
                        sequences.lastValues(table.name())))
                .toList();
        try {
            ExportWriter writer = new ExportWriter(
                    Channels.newOutputStream(channel),
                    new Header(
                            ExportFormat.NAME,
                            ExportFormat.VERSION,
                            tenant.group().name(),
                            tenant.text(),
                            taken,
                            sections));
            for (int index = 0; index < tables.size(); index++) {
                progress.step("Exporting " + tables.get(index).name());
                TenantTable table = tables.get(index);
                String query =
                        table.rowsOf(tenant).texts("true", sections.get(index).columnNames());
                for (NodeSession node : owners) {
                    copy(node, query, writer);
                }
                writer.endTable();
            }
            return Streams.zip(
                            tables.stream(),
                            writer.finish().stream(),
                            (table, rows) -> new TableRows(table.name().toString(), rows))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void copy(NodeSession node, String query, ExportWriter writer) throws IOException {
        try {
            CopyOut rows = node.copies().copyOut("COPY (" + query + ") TO STDOUT");
            for (byte @Nullable [] row = rows.readFromCopy(); row != null; row = rows.readFromCopy()) {
                writer.row(row);
            }
        } catch (SQLException e) {
            throw node.failure(e);
        }
    }
}
