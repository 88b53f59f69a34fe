package io.shardwright.app.command.tenant;

import com.google.common.collect.ImmutableMap;
import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.cluster.tenant.Erase;
import io.shardwright.cluster.tenant.TableRows;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Tenant;
import java.io.Console;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "erase", description = "Delete all of a tenant's rows, from global indexes and caches too.")
final class TenantEraseCommand extends TenantSubcommand {
    @Mixin
    private TenantArgument argument = new TenantArgument();

    @Option(names = "--yes", description = "Do not ask for confirmation.")
    private boolean confirmed;

    @Override
    Report run(Cluster cluster, ProgressLine progress) {
        Tenant tenant = argument.in(cluster.state());
        if (!confirmed) {
            confirm(tenant, Erase.count(cluster, tenant));
        }
        Erase.Outcome outcome = Erase.run(cluster, tenant, progress);
        return new Report(
                ImmutableMap.of(
                        "group", tenant.group().name(),
                        "tenant", tenant.text(),
                        "tables", outcome.tables(),
                        "warnings", outcome.warnings()),
                table(outcome.tables())
                        + "Erased %s of %s.".formatted(Words.count(total(outcome.tables()), "row"), tenant)
                        + lines(outcome.warnings()));
    }

    @SuppressWarnings("SystemConsoleNull") // null without a terminal; where it is not, no answer confirms nothing
    private void confirm(Tenant tenant, List<TableRows> tables) {
        err().println(table(tables)
                + "This would erase %s of %s for good.".formatted(Words.count(total(tables), "row"), tenant));
        err().flush();
        Console console = System.console();
        if (console == null || !tenant.text().equals(console.readLine("Type %s to confirm: ", tenant.text()))) {
            throw new ShardwrightException(
                    SqlState.QUERY_CANCELED, "Nothing was erased, as it was not confirmed.", "To confirm, add --yes.");
        }
    }
}
