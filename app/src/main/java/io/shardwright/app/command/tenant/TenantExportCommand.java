package io.shardwright.app.command.tenant;

import com.google.common.collect.ImmutableMap;
import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.cluster.tenant.Export;
import io.shardwright.cluster.tenant.TableRows;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.layout.Tenant;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "export", description = "Write a tenant's rows, as they are at one moment, to a new file.")
final class TenantExportCommand extends TenantSubcommand {
    @Mixin
    private TenantArgument argument = new TenantArgument();

    @Parameters(index = "1", paramLabel = "FILE", description = "Where to write. Only its owner can read it.")
    private Path file = Path.of("");

    @Override
    Report run(Cluster cluster, ProgressLine progress) throws IOException {
        Tenant tenant = argument.in(cluster.state());
        List<TableRows> tables = Export.run(cluster, tenant, file, progress);
        return new Report(
                ImmutableMap.of("group", tenant.group().name(), "tenant", tenant.text(), "tables", tables),
                table(tables) + "Exported %s of %s to %s.".formatted(Words.count(total(tables), "row"), tenant, file));
    }
}
