package io.shardwright.app.command.tenant;

import com.google.common.collect.ImmutableMap;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.cluster.tenant.TenantRoles;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.layout.Tenant;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The commands that begin and end a role's binding. */
abstract class TenantBindCommand extends TenantSubcommand {
    @Mixin
    private TenantArgument argument = new TenantArgument();

    @Parameters(index = "1", paramLabel = "ROLE", description = "The role's exact name, without SQL's quotes.")
    private String role = "";

    /** Gives what to tell the user. */
    abstract String change(Cluster cluster, Tenant tenant, String name, ProgressLine progress);

    @Override
    final Report run(Cluster cluster, ProgressLine progress) {
        Tenant tenant = argument.in(cluster.state());
        return new Report(
                ImmutableMap.of("group", tenant.group().name(), "tenant", tenant.text(), "role", role),
                change(cluster, tenant, role, progress));
    }

    @Command(name = "bind", description = "Have PostgreSQL keep a role to one tenant's rows.")
    static final class Bind extends TenantBindCommand {
        @Override
        String change(Cluster cluster, Tenant tenant, String name, ProgressLine progress) {
            boolean first = TenantRoles.bind(cluster, tenant, name, progress);
            return "Role %s now reaches only %s.".formatted(name, tenant)
                    + (first
                            ? "\nThe group's tables now have row security, so COPY FROM and pg_dump need their owner's rights or BYPASSRLS."
                            : "");
        }
    }

    @Command(name = "unbind", description = "Let a bound role reach all rows that its privileges allow again.")
    static final class Unbind extends TenantBindCommand {
        @Override
        String change(Cluster cluster, Tenant tenant, String name, ProgressLine progress) {
            TenantRoles.unbind(cluster, tenant, name, progress);
            return "Role %s now reaches all rows of group %s that its privileges allow."
                    .formatted(name, tenant.group().name());
        }
    }
}
