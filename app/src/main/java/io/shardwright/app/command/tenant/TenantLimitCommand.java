package io.shardwright.app.command.tenant;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.GroupOption;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.cluster.tenant.TenantLimits;
import io.shardwright.cluster.tenant.TenantLimits.Limit;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Tenant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "limit", description = "Limit how many statements of a tenant each router runs at once.")
final class TenantLimitCommand extends TenantSubcommand {
    @Parameters(
            paramLabel = "TENANT",
            arity = "0..1",
            description = "Without it, the limit is for each tenant that has none of its own.")
    private @Nullable String text;

    @Mixin
    private GroupOption groups = new GroupOption();

    @Option(names = "--statements", paramLabel = "N", required = true, description = "The limit; 0 removes it.")
    private int statements;

    @Override
    public void checkUsage() {
        requireWithin("--statements", statements, 0, 1_000_000);
    }

    @Override
    Report run(Cluster cluster, ProgressLine progress) {
        Group group = groups.one(cluster.state());
        Tenant tenant = text == null ? null : Tenant.parse(group, text);
        Limit limit = new Limit(group.name(), tenant == null ? null : tenant.text(), statements);
        List<String> behind = TenantLimits.set(cluster, limit);
        if (!behind.isEmpty()) {
            err().println("The limit has not yet reached " + String.join(", ", behind) + ".");
        }
        String subject = tenant == null ? "a tenant of group " + group.name() : tenant.toString();
        return new Report(
                limit,
                statements == 0
                        ? "Removed the %slimit of %s.".formatted(tenant == null ? "default " : "", subject)
                        : "Each router now runs at most %s of %s at once%s."
                                .formatted(
                                        Words.count(statements, "statement"),
                                        subject,
                                        tenant == null ? ", unless it has a limit of its own" : ""));
    }
}
