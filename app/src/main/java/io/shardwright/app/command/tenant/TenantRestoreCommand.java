package io.shardwright.app.command.tenant;

import com.google.common.collect.ImmutableMap;
import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.cluster.tenant.Restore;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.layout.Tenant;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "restore", description = "Give a tenant the rows of its export, all or none.")
final class TenantRestoreCommand extends TenantSubcommand {
    @Mixin
    private TenantArgument argument = new TenantArgument();

    @Parameters(index = "1", paramLabel = "FILE", description = "What \"tenant export\" wrote.")
    private Path file = Path.of("");

    @Option(names = "--replace", description = "Erase the rows that the tenant has, in the same transaction.")
    private boolean replace;

    @Override
    Report run(Cluster cluster, ProgressLine progress) throws IOException {
        Tenant tenant = argument.in(cluster.state());
        Restore.Outcome outcome = Restore.run(cluster, tenant, file, replace, progress);
        return new Report(
                ImmutableMap.of(
                        "group", tenant.group().name(),
                        "tenant", tenant.text(),
                        "tables", outcome.tables(),
                        "replaced", outcome.replaced(),
                        "warnings", outcome.warnings()),
                table(outcome.tables())
                        + "Restored %s of %s%s."
                                .formatted(
                                        Words.count(total(outcome.tables()), "row"),
                                        tenant,
                                        replace ? ", in place of " + Words.number(outcome.replaced()) : "")
                        + lines(outcome.warnings()));
    }
}
