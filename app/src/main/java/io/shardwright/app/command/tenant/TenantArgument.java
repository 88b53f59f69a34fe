package io.shardwright.app.command.tenant;

import io.shardwright.app.command.common.GroupOption;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.core.layout.Tenant;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The mixin by which a command is told its tenant: the first parameter, and {@code --group}. */
final class TenantArgument {
    @Parameters(index = "0", paramLabel = "TENANT", description = "A value of the first field of the group's key.")
    private String text = "";

    @Mixin
    private GroupOption groups = new GroupOption();

    Tenant in(ClusterState state) {
        return Tenant.parse(groups.one(state), text);
    }
}
