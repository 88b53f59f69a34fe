package io.shardwright.app.command;

import io.shardwright.cluster.plan.Draft;
import io.shardwright.cluster.plan.Drafts;
import io.shardwright.cluster.plan.KeyDrafts;
import io.shardwright.core.layout.Tenant;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "spread",
        description = "Spread a giant tenant over several nodes: by the key's second field, or else by the salt.")
final class TenantSpreadCommand extends ChangeSubcommand {
    @Mixin
    private TenantArgument argument = new TenantArgument();

    @Mixin
    private NodesOption nodes = new NodesOption();

    @Option(names = "--undo", description = "Bring its rows back to one node.")
    private boolean undo;

    @Override
    void checkUsage() {
        super.checkUsage();
        nodes.check(this);
        if (undo && nodes.value().isPresent()) {
            throw wrongUsage("Give either --nodes or --undo.");
        }
    }

    @Override
    Draft draft(Drafts drafts) {
        Tenant tenant = argument.in(drafts.state());
        KeyDrafts keys = drafts.keys(tenant.group());
        return undo ? keys.gather(List.of(tenant.value())) : keys.spread(List.of(tenant.value()), nodes.value());
    }
}
